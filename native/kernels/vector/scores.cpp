#include "kernels/scores.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

// Two vectors for each of these rows stay in registers.
constexpr int kRows = kVectorBytes == 64 ? 8 : 4;

template <Formula F, class T>
inline Vec<T> accumulate(Vec<T> total, T x, Vec<T> y) {
  if constexpr (F == Formula::dot) return total + x * y;
  const Vec<T> difference = x - y;
  if constexpr (F == Formula::cityblock || F == Formula::cityblock_power)
    return total + max(difference, -difference);
  return total + difference * difference;
}

template <class T>
inline Vec<T> power_of(Vec<T> base, T exponent) {
  return exp2<T>(-max(log2<T>(base) * -exponent, splat(T(-kLargestPower))));
}

template <Formula F, class T>
inline Vec<T> finish(Vec<T> total, Vec<T> bias, T scale, T exponent) {
  if constexpr (F == Formula::dot) return total;
  if constexpr (F == Formula::euclidean) total = sqrt(total);
  if constexpr (F == Formula::power) total = power_of<T>(total, exponent / 2);
  if constexpr (F == Formula::cityblock_power) total = power_of<T>(total, exponent);
  return bias - scale * total;
}

// Dim is the dimension when it is known, and otherwise 0.
template <Formula F, int Dim, class T>
void fill_rows(const PointTile<T> tile, int first, T* __restrict scores, T* __restrict peaks) {
  constexpr int L = kLanes<T>;
  const int dim = Dim ? Dim : tile.dim;
  Vec<T> best[kRows];
  for (auto& b : best) b = splat(kLowest<T>);
  for (int column = 0; column < tile.columns; column += 2 * L) {
    const T* y = tile.y + std::size_t(column / kPanel) * dim * kPanel + column % kPanel;
    const Vec<T> bias0 = load(tile.bias + column), bias1 = load(tile.bias + column + L);
    Vec<T> left[kRows], right[kRows];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      left[r] = F == Formula::dot ? bias0 : Vec<T>{};
      right[r] = F == Formula::dot ? bias1 : Vec<T>{};
    }
    for (int k = 0; k < dim; ++k) {
      const Vec<T> y0 = load(y + k * kPanel), y1 = load(y + k * kPanel + L);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const T x = tile.x[k * kTileRows + first + r];
        left[r] = accumulate<F>(left[r], x, y0);
        right[r] = accumulate<F>(right[r], x, y1);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vec<T> score0 = finish<F>(left[r], bias0, tile.scale, tile.exponent);
      const Vec<T> score1 = finish<F>(right[r], bias1, tile.scale, tile.exponent);
      store(scores + (first + r) * kTileColumns + column, score0);
      store(scores + (first + r) * kTileColumns + column + L, score1);
      best[r] = max(best[r], max(score0, score1));
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) peaks[first + r] = largest<T>(best[r]);
}

// From the chords to a point and to its antipode, so that neither end of the range loses digits.
template <class T>
inline Vec<T> angle(Vec<T> chord, Vec<T> other) {
  const Vec<T> tangent = -max(-chord, -other) / (max(chord, other) + 2);  // of a quarter of it
  const Vec<T> square = tangent * tangent;
  Vec<T> series{};
#pragma GCC unroll 21
  for (int k = 41; k >= 1; k -= 2) series = T(4) / T(k) - series * square;
  return chord <= other ? series * tangent : T(3.141592653589793) - series * tangent;
}

template <class T>
void fill_arcs(const PointTile<T> tile, int first, T* __restrict scores, T* __restrict peaks) {
  for (int row = first; row < first + kRows; ++row) {
    Vec<T> best = splat(kLowest<T>);
    for (int column = 0; column < tile.columns; column += kLanes<T>) {
      const T* y = tile.y + std::size_t(column / kPanel) * tile.dim * kPanel + column % kPanel;
      Vec<T> near{}, far{};
      for (int k = 0; k < tile.dim; ++k) {
        near = accumulate<Formula::sqeuclidean>(near, tile.x[k * kTileRows + row],
                                                load(y + k * kPanel));
        far = accumulate<Formula::sqeuclidean>(far, -tile.x[k * kTileRows + row],
                                               load(y + k * kPanel));
      }
      Vec<T> cost = angle<T>(sqrt(near), sqrt(far));
      if (tile.exponent != 1)
        cost = tile.exponent == 2 ? cost * cost : power_of<T>(cost, tile.exponent);
      const Vec<T> score = load(tile.bias + column) - tile.scale * cost;
      store(scores + row * kTileColumns + column, score);
      best = max(best, score);
    }
    peaks[row] = largest<T>(best);
  }
}

template <class T>
void fill(const PointTile<T>& tile, T* scores, T* peaks) {
  auto rows = fill_rows<Formula::dot, 0, T>;
  switch (tile.formula) {
    case Formula::dot:
      if (tile.dim == 2) rows = fill_rows<Formula::dot, 2, T>;
      if (tile.dim == 3) rows = fill_rows<Formula::dot, 3, T>;
      break;
    case Formula::sqeuclidean:
      rows = fill_rows<Formula::sqeuclidean, 0, T>;
      break;
    case Formula::euclidean:
      rows = fill_rows<Formula::euclidean, 0, T>;
      break;
    case Formula::cityblock:
      rows = fill_rows<Formula::cityblock, 0, T>;
      break;
    case Formula::power:
      rows = fill_rows<Formula::power, 0, T>;
      break;
    case Formula::cityblock_power:
      rows = fill_rows<Formula::cityblock_power, 0, T>;
      break;
    case Formula::great_circle:
      rows = fill_arcs<T>;
      break;
  }
  for (int first = 0; first < kTileRows; first += kRows) rows(tile, first, scores, peaks);
}

template <class T>
T peak(const T* scores, int columns) {
  Vec<T> best = splat(kLowest<T>);
  for (int j = 0; j < columns; j += kLanes<T>) best = max(best, load(scores + j));
  return largest<T>(best);
}

// The rank-th largest of the maxima of the columns that share a place in their panels.
template <class T>
T cutoff(const T* scores, int columns, int rank) {
  constexpr int L = kLanes<T>, kVectors = kPanel / L;
  Vec<T> best[kVectors];
  for (int v = 0; v < kVectors; ++v) best[v] = load(scores + v * L);
  for (int j = kPanel; j < columns; j += kPanel) {
    for (int v = 0; v < kVectors; ++v) best[v] = max(best[v], load(scores + j + v * L));
  }
  T maxima[kPanel];
  __builtin_memcpy(maxima, best, sizeof maxima);
  Vec<T> result = splat(kLowest<T>);
  for (int v = 0; v < kVectors; ++v) {
    Vec<Integer<T>> reached{};
    for (const T other : maxima) reached = other >= best[v] ? reached + 1 : reached;
    result = max(result, reached >= rank ? best[v] : result);
  }
  return largest<T>(result);
}

template <class T>
int select(const T* scores, int columns, T threshold, int* chosen) {
  constexpr int L = kLanes<T>;
  int count = 0;
  for (int j = 0; j < columns; j += 2 * kPanel) {
    std::uint64_t bits = 0;
    const int width = columns - j > kPanel ? 2 * kPanel : kPanel;
    for (int v = 0; v < width; v += L) {
      bits |= std::uint64_t(at_least<T>(load(scores + j + v), splat(threshold))) << v;
    }
#if defined(__AVX512F__)
    if (__builtin_popcountll(bits) > 2) {
      const Vec<std::int32_t> lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      for (int v = 0; v < width; v += 16) {
        const __mmask16 mask = __mmask16(bits >> v);
        store(chosen + count,
              Vec<std::int32_t>(_mm512_maskz_compress_epi32(mask, __m512i(lanes + (j + v)))));
        count += __builtin_popcount(mask);
      }
      continue;
    }
#endif
    for (; bits; bits &= bits - 1) chosen[count++] = j + __builtin_ctzll(bits);
  }
  return count;
}

}  // namespace

template <class T>
const ScoreKernels<T>& score_kernels() {
  static constexpr ScoreKernels<T> table{fill<T>, peak<T>, cutoff<T>, select<T>};
  return table;
}
template const ScoreKernels<float>& score_kernels();
template const ScoreKernels<double>& score_kernels();

}  // namespace monge::MONGE_ISA
