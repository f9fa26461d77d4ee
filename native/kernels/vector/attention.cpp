#include "kernels/attention.hpp"

#include "kernels/vector/lanes.hpp"

namespace monge::MONGE_ISA {
namespace {

constexpr int kParts = 64 / kVectorBytes;
constexpr int kLookAhead = 24;
constexpr int kRun = 256;  // terms added in the precision of T before they go to a double

// One token's part of a band.
template <class T>
struct Line {
  Vec<T> parts[kParts];

  static Line at(const T* band, std::ptrdiff_t index) {
    return from([&](int p) { return load(band + index * kBandWidth<T> + p * kLanes<T>); });
  }
  void put(T* band, std::ptrdiff_t index) const {
#pragma GCC unroll 4
    for (int p = 0; p < kParts; ++p) store(band + index * kBandWidth<T> + p * kLanes<T>, parts[p]);
  }
  Line operator+(const Line& other) const {
    return from([&](int p) { return parts[p] + other.parts[p]; });
  }
  Line operator-(const Line& other) const {
    return from([&](int p) { return parts[p] - other.parts[p]; });
  }
  Line operator*(T factor) const {
    return from([&](int p) { return parts[p] * factor; });
  }
  // The lanes of the result add up to the dot product.
  Vec<T> products(const Line& other) const {
    Vec<T> total = parts[0] * other.parts[0];
#pragma GCC unroll 4
    for (int p = 1; p < kParts; ++p) total += parts[p] * other.parts[p];
    return total;
  }

  template <class Part>
  static Line from(Part part) {
    Line line;
#pragma GCC unroll 4
    for (int p = 0; p < kParts; ++p) line.parts[p] = part(p);
    return line;
  }
};

template <class T>
bool extent(const T* values, int count, T* lowest, T* highest) {
  constexpr int L = kLanes<T>;
  Vec<T> top = splat(values[0]), bottom = top, zeros{};
  const auto take = [&](Vec<T> v) {
    top = v > top ? v : top, bottom = v < bottom ? v : bottom;
    zeros += v * T(0);  // NaN unless v is finite
  };
  for (int i = 0; i + L < count; i += L) take(load(values + i));
  take(count >= L ? load(values + count - L) : load_first(values, count, values[0]));
  *lowest = -largest<T>(-bottom), *highest = largest<T>(top);
  return sum<T>(zeros) == 0;
}

template <class T>
void sort_by_counting(const T* values, int count, int* order) {
  constexpr int L = kLanes<T>;
  Vec<Integer<T>> lanes;
  for (int lane = 0; lane < L; ++lane) lanes[lane] = lane;
  for (int first = 0; first < count; first += L) {
    const int width = count - first < L ? count - first : L;
    const Vec<T> own = width == L ? load(values + first) : load_first(values + first, width, T(0));
    Vec<Integer<T>> before{}, among{}, after{};
    for (int j = 0; j < first; ++j) before = values[j] <= own ? before + 1 : before;
    for (int j = 0; j < width; ++j) {
      among -= (values[first + j] < own) | ((values[first + j] == own) & (j < lanes));
    }
    for (int j = first + width; j < count; ++j) after = values[j] < own ? after + 1 : after;
    const Vec<Integer<T>> ranks = before + among + after;
    for (int lane = 0; lane < width; ++lane) order[ranks[lane]] = first + lane;
  }
}

template <class T>
void decay(T* gaps, int count, T rate) {
  transform(gaps, count, [&](Vec<T> gap) { return exp2<T>(gap * rate * T(-1.4426950408889634)); });
}

template <class T>
void matched_overlap(const MatchingGroup& matchings, const T* x, const T* y, double* overlaps) {
  const MatchingGroup group = matchings;
  for (int g = 0; g < kMatchingGroup; ++g) overlaps[g] = 0;
  for (int first = 0; first < group.count; first += kRun) {
    const int last = group.count - first < kRun ? group.count : first + kRun;
    Vec<T> totals[kMatchingGroup] = {};
    for (int i = first; i < last; ++i) {
      const Line<T> own = Line<T>::at(x, i);
#pragma GCC unroll 8
      for (int g = 0; g < kMatchingGroup; ++g) {
        totals[g] += own.products(Line<T>::at(y, group.partners[g][i]));
      }
    }
#pragma GCC unroll 8
    for (int g = 0; g < kMatchingGroup; ++g) overlaps[g] += sum<T>(totals[g]);
  }
}

template <class T>
void matched_apply(const MatchingGroup& matchings, const T* weights, const T* y, T* output) {
  const FlushSubnormals flush;
  const MatchingGroup group = matchings;
  T factors[kMatchingGroup];
  __builtin_memcpy(factors, weights, sizeof factors);
  for (int i = 0; i < group.count; ++i) {
    Line<T> total = Line<T>::at(output, i);
#pragma GCC unroll 8
    for (int g = 0; g < kMatchingGroup; ++g) {
      total = total + Line<T>::at(y, group.partners[g][i]) * factors[g];
    }
    total.put(output, i);
  }
}

// A product with K takes one sweep each way. With c the decay from rank r to the next,
//   F[r + 1] = x[r + 1] + c F[r]   and   (K x)[r] = (1 - c^2) F[r] + c (K x)[r + 1],
// or the same with the directions exchanged. G = K' T K therefore takes three sweeps: the middle
// one finishes the first product, crosses the plan T between ranks, and starts the second product.

template <class T>
void sweep_in(const RankedBand<T> side) {
  Line<T> below{};
  below.put(side.scratch, -1);
  below.put(side.scratch, side.count);
  for (int r = 0; r < side.count; ++r) {
    if (r + kLookAhead < side.count) {
      __builtin_prefetch(side.input + std::ptrdiff_t(side.order[r + kLookAhead]) * kBandWidth<T>);
    }
    below = Line<T>::at(side.input, side.order[r]) + below * side.decay[r - 1];
    below.put(side.scratch, r);
  }
}

// One side's state in the middle sweep, which runs from the top rank down.
template <class T, bool Sends, bool Receives>
struct Descent {
  const RankedBand<T> side;
  Vec<T>* pending = nullptr;  // products awaiting their sums: kLanes overlaps, then as many slopes
  int rank = side.count;
  Line<T> smoothed{}, from_above{}, sent{}, received{}, gathered{};

  [[gnu::always_inline]] void enter() {
    --rank;
    received = {};
    if constexpr (Sends) {
      const T c = side.decay[rank];
      const Line<T> below = Line<T>::at(side.scratch, rank), carried = smoothed * c;
      from_above = carried - below * (c * c);
      smoothed = below * ((1 - c) * (1 + c)) + smoothed * c;
      sent = smoothed * side.share[rank];
    }
  }

  [[gnu::always_inline]] void leave() {
    if constexpr (Receives) {
      const Line<T> arrived = received * side.share[rank];
      if constexpr (Sends) {
        const Line<T> from_below = Line<T>::at(side.scratch, rank - 1) * side.decay[rank - 1];
        const unsigned lane = unsigned(rank) % kLanes<T>;
        pending[lane] = arrived.products(smoothed);
        pending[kLanes<T> + lane] = arrived.products(from_above - from_below);
        if (lane == 0) {
          store(side.overlap + rank, sums_of<T>(pending));
          store(side.slope + rank, sums_of<T>(pending + kLanes<T>));
        }
      }
      gathered = arrived + gathered * side.decay[rank];
      gathered.put(side.scratch, rank);
    }
  }
};

// Calls meet(mass) for each entry of the exact plan between the ranks, whose rows sum to 1.
template <class T, class Rows, class Columns, class Meet>
[[gnu::always_inline]] inline void cross(Rows& rows, Columns& columns, Meet meet) {
  const int n = rows.side.count, m = columns.side.count;
  if (n == m) {
    while (rows.rank) {
      rows.enter(), columns.enter();
      meet(T(1));
      rows.leave(), columns.leave();
    }
    return;
  }
  // A row holds m whole units of mass and a column n.
  const T unit = T(1) / T(m);
  for (int in_row = 0, in_column = 0; rows.rank || in_row;) {
    if (!in_row) rows.enter(), in_row = m;
    if (!in_column) columns.enter(), in_column = n;
    const int units = in_row < in_column ? in_row : in_column;
    meet(T(units) * unit);
    if (!(in_row -= units)) rows.leave();
    if (!(in_column -= units)) columns.leave();
  }
}

template <class T, bool Slopes>
void sweep_out(const RankedBand<T> side, T weight) {
  Line<T> smoothed{};
  [[maybe_unused]] Vec<T> pending[kLanes<T>] = {};
  for (int r = 0; r < side.count; ++r) {
    if (r + kLookAhead < side.count) {
      const std::ptrdiff_t later = std::ptrdiff_t(side.order[r + kLookAhead]) * kBandWidth<T>;
      if (Slopes) __builtin_prefetch(side.input + later);
      if (side.output) __builtin_prefetch(side.output + later, 1);
    }
    const T c = side.decay[r - 1];
    const int token = side.order[r];
    const Line<T> above = Line<T>::at(side.scratch, r);
    if constexpr (Slopes) {
      const Line<T> from_above = Line<T>::at(side.scratch, r + 1) * side.decay[r];
      const Line<T> from_below = (smoothed - above * c) * c;
      const int lane = unsigned(r) % kLanes<T>;
      pending[lane] = Line<T>::at(side.input, token).products(from_above - from_below);
      if (lane == kLanes<T> - 1 || r == side.count - 1) {
        store(side.slope + r - lane, load(side.slope + r - lane) + sums_of<T>(pending));
      }
    }
    smoothed = above * ((1 - c) * (1 + c)) + smoothed * c;
    if (side.output) (Line<T>::at(side.output, token) + smoothed * weight).put(side.output, token);
  }
}

template <class T>
double overlap(const RankedBand<T>& queries, const RankedBand<T>& keys) {
  const FlushSubnormals flush;
  sweep_in(queries), sweep_in(keys);
  Descent<T, true, false> rows{queries}, columns{keys};
  double total = 0;
  Vec<T> run{};
  unsigned terms = 0;
  cross<T>(rows, columns, [&](T mass) {
    run += rows.sent.products(columns.sent) * mass;
    if (++terms % kRun == 0) total += sum<T>(run), run = Vec<T>{};
  });
  return total + sum<T>(run);
}

template <class T>
void apply(const RankedBand<T>& queries, const RankedBand<T>& keys, T weight) {
  const FlushSubnormals flush;
  sweep_in(keys);
  Descent<T, false, true> rows{queries};
  Descent<T, true, false> columns{keys};
  cross<T>(rows, columns, [&](T mass) { rows.received = rows.received + columns.sent * mass; });
  sweep_out<T, false>(queries, weight);
}

template <class T>
void differentiate(const RankedBand<T>& queries, const RankedBand<T>& keys, T weight) {
  const FlushSubnormals flush;
  sweep_in(queries), sweep_in(keys);
  Vec<T> pending[2][2 * kLanes<T>] = {};
  Descent<T, true, true> rows{queries, pending[0]}, columns{keys, pending[1]};
  cross<T>(rows, columns, [&](T mass) {
    rows.received = rows.received + columns.sent * mass;
    columns.received = columns.received + rows.sent * mass;
  });
  sweep_out<T, true>(queries, weight), sweep_out<T, true>(keys, weight);
}

}  // namespace

template <class T>
const AttentionKernels<T>& attention_kernels() {
  static constexpr AttentionKernels<T> table{extent<T>,          sort_by_counting<T>, decay<T>,
                                             matched_overlap<T>, matched_apply<T>,    overlap<T>,
                                             apply<T>,           differentiate<T>};
  return table;
}
template const AttentionKernels<float>& attention_kernels();
template const AttentionKernels<double>& attention_kernels();

}  // namespace monge::MONGE_ISA
