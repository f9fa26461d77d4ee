#include "kernels/dense.hpp"

#include "kernels/vector/widen.hpp"

namespace monge::MONGE_ISA {
namespace {

template <class V>
inline V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class T>
inline T least(Vec<T> v) {
  return fold<T, kVectorBytes>(v, [](auto a, auto b) { return a < b ? a : b; });
}

template <class T>
Range range(const T* values, std::size_t count) {
  constexpr std::size_t L = kLanes<T>;
  Vec<T> low[2] = {splat(values[0]), splat(values[0])}, high[2] = {low[0], low[0]};
  Vec<Integer<T>> unordered{};
  const auto take = [&](int half, Vec<T> v) {
    low[half] = lesser(low[half], v), high[half] = max(high[half], v);
    unordered |= v != v;
  };
  std::size_t i = 0;
  for (; i + 2 * L <= count; i += 2 * L) take(0, load(values + i)), take(1, load(values + i + L));
  for (; i < count; ++i) take(0, splat(values[i]));
  if (sum<Integer<T>>(unordered)) return {__builtin_nan(""), __builtin_nan("")};
  return {least<T>(lesser(low[0], low[1])), largest<T>(max(high[0], high[1]))};
}

// V is a vector no longer than the run, or a single value.
template <class V, class T>
V bound_by(const T* values, std::size_t count, std::size_t run, T* lows, T* highs, T* copy) {
  constexpr std::size_t kRuns = 4, L = sizeof(V) / sizeof(T);
  const auto move = [](void* to, const void* from) { __builtin_memcpy(to, from, sizeof(V)); };
  for (std::size_t k = 0; k < run; ++k) lows[k] = highs[k] = values[k];
  V zeros{};  // which a value that is not finite turns to NaN
  for (std::size_t first = 0; first < count; first += kRuns * run) {
    if (copy)
      __builtin_memcpy(copy + first, values + first,
                       lesser(kRuns * run, count - first) * sizeof(T));
    for (std::size_t next = 0; next < run; next += L) {
      const std::size_t k = lesser(next, run - L);
      V low, high, v, differences{};
      move(&low, lows + k), move(&high, highs + k);
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRuns; ++r) {
        move(&v, values + lesser(first + r * run, count - run) + k);
        low = lesser(low, v), high = high > v ? high : v, differences += T(0) * v;
      }
      move(lows + k, &low), move(highs + k, &high);
      zeros += differences;
    }
  }
  return zeros;
}

template <class T>
bool bound(const T* values, std::size_t count, std::size_t run, T* lows, T* highs, T* copy) {
  if (run < kLanes<T>) return bound_by<T>(values, count, run, lows, highs, copy) == 0;
  return sum<T>(bound_by<Vec<T>>(values, count, run, lows, highs, copy)) == 0;
}

template <class T, class Score>
Score score(const T* costs, const T* next, const Score* bias, Score scale, int count,
            Score* scores) {
  constexpr int L = kLanes<Score>;
  Vec<Score> best = splat(kLowest<Score>);
  int j = 0;
  for (; j + L <= count; j += L) {
    __builtin_prefetch(next + j);
    Vec<Score> v = load(bias + j);
    if constexpr (kSingle<Score>) v -= scale * load(costs + j);
    if constexpr (!kSingle<Score>) v -= scale * load_doubles(costs + j);
    store(scores + j, v);
    best = max(best, v);
  }
  for (; j < count; ++j) best = max(best, splat(scores[j] = bias[j] - scale * costs[j]));
  return largest<Score>(best);
}

template <class T>
double least_net(const T* costs, const double* g, int count) {
  constexpr int L = kLanes<double>;
  const int whole = count / L * L;
  Vec<double> nets = splat(-kLowest<double>);
  for (int j = 0; j < whole; j += L) nets = lesser(load_doubles(costs + j) - load(g + j), nets);
  double f = least<double>(nets);
  for (int j = whole; j < count; ++j) f = lesser(costs[j] - g[j], f);
  return f;
}

template <class T>
void lower_room(const T* costs, double f, int count, double* room) {
  constexpr int L = kLanes<double>;
  const int whole = count / L * L;
  for (int j = 0; j < whole; j += L)
    store(room + j, lesser(load_doubles(costs + j) - f, load(room + j)));
  for (int j = whole; j < count; ++j) room[j] = lesser(costs[j] - f, room[j]);
}

// A bit for each of the 64 columns from `first` on at which value(column) is at most `limit`.
template <class T, class Value>
inline std::uint64_t at_most(T limit, int first, int width, Value value) {
  constexpr int L = kLanes<T>;
  std::uint64_t bits = 0;
  const auto add = [&](int j) {
    bits |= std::uint64_t{at_least<T>(splat(limit), value(first + j))} << j;
  };
  if (first + 64 <= width) {
#pragma GCC unroll 16
    for (int j = 0; j < 64; j += L) add(j);
  } else {
    for (int j = 0; first + j < width; j += L) add(j);
  }
  return bits;
}

template <class T>
int relax(const T* costs, const T* potentials, int width, T base, T row, T* lengths, T* origins,
          const std::uint64_t* preferred) {
  constexpr int L = kLanes<T>;
  Vec<T> nearest = splat(-kLowest<T>);
#pragma GCC unroll 2
  for (int j = 0; j < width; j += L) {
    const Vec<T> offered = base + (load(costs + j) - load(potentials + j)),
                 known = load(lengths + j);
    const Vec<T> length = lesser(offered, known);
    store(origins + j, length < known ? splat(row) : load(origins + j));
    store(lengths + j, length);
    nearest = lesser(nearest, length);
  }
  const T shortest = least<T>(nearest);
  if (!(shortest < -kLowest<T>)) return -1;
  int column = -1;
  for (int first = 0; first < width; first += 64) {
    const std::uint64_t bits =
        at_most(shortest, first, width, [&](int j) { return load(lengths + j); });
    if (const std::uint64_t best = bits & preferred[first / 64])
      return first + __builtin_ctzll(best);
    column = bits ? first + __builtin_ctzll(bits) : column;
  }
  return column;
}

template <class T>
inline Vec<T> lane_minima(const T* costs, int width, const T* g) {
  Vec<T> minima[kLine / kLanes<T>];
  for (auto& v : minima) v = splat(-kLowest<T>);
  for (int j = 0; j < width; j += kLine) {
    for (int v = 0; v < kLine / kLanes<T>; ++v) {
      minima[v] = lesser(load(costs + j + v * kLanes<T>) - load(g + j + v * kLanes<T>), minima[v]);
    }
  }
  for (int v = 1; v < kLine / kLanes<T>; ++v) minima[0] = lesser(minima[0], minima[v]);
  return minima[0];
}

template <class T>
Pair least_pair(const T* costs, int rows, int width, const T* f, const T* g, T bound) {
  constexpr int L = kLanes<T>;
  Vec<T> best = splat(bound);
  Vec<Integer<T>> best_rows{};
  for (int i = 0; i < rows; ++i) {
    const Vec<T> reduced = lane_minima(costs + std::size_t(i) * width, width, g) - f[i];
    best_rows = reduced < best ? splat<Integer<T>>(i) : best_rows;
    best = lesser(reduced, best);
  }
  const T reduced = least<T>(best);
  if (!(reduced < bound)) return {-1, -1, bound};
  // Only the columns of one lane are left to look through.
  const int lane = __builtin_ctz(at_least<T>(splat(reduced), best)), row = int(best_rows[lane]);
  const T* line = costs + std::size_t(row) * width;
  int column = lane;
  for (int j = lane; j < width; j += L) column = (line[j] - g[j]) - f[row] == reduced ? j : column;
  return {row, column, reduced};
}

template <class T>
void row_minima(const T* costs, int rows, int width, const T* g, T* minima) {
  for (int i = 0; i < rows; ++i) {
    minima[i] = least<T>(lane_minima(costs + std::size_t(i) * width, width, g));
  }
}

template <class T>
void least_rises(const T* costs, int width, const int* rows, int count, int column, T* rises) {
  for (int j = 0; j < width; j += kLanes<T>) {
    Vec<T> rise = splat(-kLowest<T>);
    for (int k = 0; k < count; ++k) {
      const T* row = costs + std::size_t(rows[k]) * width;
      rise = lesser(load(row + j) - row[column], rise);
    }
    store(rises + j, rise);
  }
}

template <class T>
void mark_minima(const T* costs, int rows, int width, const T* g, std::uint64_t* marks) {
  for (int i = 0; i < rows; ++i, costs += width) {
    const T minimum = least<T>(lane_minima(costs, width, g));
    const auto net = [&](int j) { return load(costs + j) - load(g + j); };
    for (int first = 0; first < width; first += 64) {
      *marks++ = minimum < -kLowest<T> ? at_most(minimum, first, width, net) : 0;
    }
  }
}

template <class T>
void shift_subtree(const Step* __restrict entries, int nodes, Step first, Step last,
                   const T* __restrict signs, T shift, T* __restrict potentials) {
  using Unsigned = std::uint16_t;
  for (int k = 0; k < (nodes & -kStepsInLine); ++k) {
    const bool inside = Unsigned(entries[k] - first) <= Unsigned(last - first);
    potentials[k] += signs[k] * (inside ? shift : 0);
  }
}

void splice(Step* steps, int count, const Splice& given) {
  const auto [bounds, moves] = given;
  for (int k = 0; k < count; k += kLanes<Step>) {
    const Vec<Step> old = load(steps + k);
    Vec<Step> move{};
    for (int run = 0; run < 3; ++run) move = old > bounds[run] ? splat(moves[run]) : move;
    store(steps + k, old > bounds[3] ? old : old + move);
  }
}

}  // namespace

template <class T>
const DenseKernels<T>& dense_kernels() {
  static constexpr DenseKernels<T> table{range<T>,    bound<T>,     score<T, double>,
                                         score<T, T>, least_net<T>, lower_room<T>};
  return table;
}
template const DenseKernels<float>& dense_kernels();
template const DenseKernels<double>& dense_kernels();

template <class T>
const PathKernels<T>& path_kernels() {
  static constexpr PathKernels<T> table{relax<T>,       least_pair<T>,  row_minima<T>,
                                        least_rises<T>, mark_minima<T>, shift_subtree<T>,
                                        splice};
  return table;
}
template const PathKernels<double>& path_kernels();

}  // namespace monge::MONGE_ISA
