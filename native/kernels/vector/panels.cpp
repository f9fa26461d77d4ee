#include "kernels/panels.hpp"

#include "kernels/products.hpp"
#include "kernels/vector/lanes.hpp"
#include "kernels/vector/widen.hpp"

namespace monge::MONGE_ISA {
namespace {

// The vectors of columns whose sums with a strip fit into the registers.
constexpr int kMostVectors = kVectorBytes == 64 ? 3 : 2;
// Coordinates go in triples k, k + kApart and k + 2 kApart, and so in groups of kGroup.
constexpr int kApart = 8, kGroup = 3 * kApart;
// A sum starts afresh after so many coordinates, since its rounding grows with it.
constexpr int kRun = 4 * kGroup;

// Negated, and with a vector for each coordinate of kLanes points.
template <class T>
void arrange(const T* points, std::size_t stride, int count, int length, T* panels) {
  constexpr int L = kLanes<T>;
  for (int first = 0; first < count; first += L, points += L * stride) {
    for (int k = 0; k < length; k += L, panels += L * L) {
      Vec<T> square[L];
#pragma GCC unroll 16
      for (int i = 0; i < L; ++i) square[i] = -load(points + i * stride + k);
      transpose<T>(square);
#pragma GCC unroll 16
      for (int i = 0; i < L; ++i) store(panels + i * L, square[i]);
    }
  }
}

template <bool Paired, class T>
double excess(const T* point, int length) {
  Vec<double> total{};
  for (int group = 0; Paired && group + kGroup <= length; group += kGroup) {
    for (int k = group; k < group + kApart; k += kLanes<double>)
      total += load_doubles(point + k) * load_doubles(point + k + kApart);
  }
  return sum<double>(total);
}

template <class T>
inline void add_product(Vec<T>& total, Vec<T> a, Vec<T> b) {
#if defined(__AVX512F__)
  // GCC would overwrite a factor instead, and then spend a step on moving the total back.
  if constexpr (kSingle<T>) asm("vfmadd231ps %1, %2, %0" : "+v"(total) : "v"(a), "v"(b));
  if constexpr (!kSingle<T>) asm("vfmadd231pd %1, %2, %0" : "+v"(total) : "v"(a), "v"(b));
#else
  total += a * b;
#endif
}

// The sums of a strip with `Vectors` panels, which lie `panel_size` apart.
template <int Vectors, class T>
struct Tile {
  static constexpr int L = kLanes<T>;

  void add_coordinate(int k) {
    Vec<T> others[Vectors];
#pragma GCC unroll 3
    for (int c = 0; c < Vectors; ++c) others[c] = load(y + c * panel_size + k * L);
#pragma GCC unroll 6
    for (int r = 0; r < kStripRows; ++r) {
      const Vec<T> own = splat(x[r * stride + k]);
#pragma GCC unroll 3
      for (int c = 0; c < Vectors; ++c) add_product<T>(totals[r][c], own, others[c]);
    }
  }

  // (a + v)(b + u) is au + bv, plus the excesses ab and uv (Winograd, 1968). That trades a product
  // for two sums, so with one plain product beside it, the adders are as busy as the multipliers.
  void add_triple(int k) {
    Vec<T> others[Vectors][3];
#pragma GCC unroll 9
    for (int t = 0; t < 3 * Vectors; ++t)
      others[t / 3][t % 3] = load(y + t / 3 * panel_size + (k + t % 3 * kApart) * L);
#pragma GCC unroll 6
    for (int r = 0; r < kStripRows; ++r) {
      const T* own = x + r * stride + k;
      const Vec<T> a = splat(own[0]), b = splat(own[kApart]), third = splat(own[2 * kApart]);
#pragma GCC unroll 3
      for (int c = 0; c < Vectors; ++c) {
        const auto& [u, v, w] = others[c];
        add_product<T>(totals[r][c], a + v, b + u);
        add_product<T>(totals[r][c], third, w);
      }
    }
  }

  const T *x, *y;
  std::size_t stride, panel_size;
  Vec<T> totals[kStripRows][Vectors] = {};
};

template <bool Paired, int Vectors, class T>
[[gnu::noinline]] void multiply_tile(PointRun<T> x, const T* ahead, const T* panels,
                                     const double* excesses, int columns, int length,
                                     double* products) {
  constexpr int L = kLanes<T>, kWidth = Vectors * L;
  alignas(64) T sums[kStripRows][kWidth] = {};
  for (int begin = 0; begin < length; begin += kRun) {
    const int end = length - begin < kRun ? length : begin + kRun;
    Tile<Vectors, T> tile{x.coordinates, panels, x.stride, std::size_t(length) * L};
    int k = begin;
    if constexpr (Paired) {
      for (; k + kGroup <= end; k += kGroup) {
#pragma GCC unroll 1
        for (int i = k; i < k + kApart; ++i) {
          __builtin_prefetch(ahead + 3 * (k + 3 * (i - k)), 0, 2);
          tile.add_triple(i);
        }
      }
    }
    for (; k < end; ++k) __builtin_prefetch(ahead + 3 * k, 0, 2), tile.add_coordinate(k);
#pragma GCC unroll 18
    for (int t = 0; t < kStripRows * Vectors; ++t) {
      T* own = &sums[t / Vectors][t % Vectors * L];
      store(own, load(own) + tile.totals[t / Vectors][t % Vectors]);
    }
  }
  for (int r = 0; r < kStripRows; ++r) {
    for (int j = 0; j < kWidth; j += kLanes<double>) {
      store(products + r * columns + j,
            (x.excesses[r] + load(excesses + j)) - load_doubles(&sums[r][j]));
    }
  }
}

template <bool Paired, class T>
void multiply(PointRun<T> x, const T* next, const T* panels, const double* excesses, int columns,
              int length, double* products) {
  constexpr int L = kLanes<T>;
  constexpr decltype(&multiply_tile<Paired, 1, T>) kTiles[] = {
      multiply_tile<Paired, 1, T>, multiply_tile<Paired, 2, T>,
      multiply_tile<Paired, kMostVectors, T>};
  for (int j = 0, vectors; j < columns; j += vectors * L) {
    // A tile of one vector waits for its loads, so four go as two and two.
    const int left = (columns - j) / L;
    vectors = left == 4 ? 2 : left < kMostVectors ? left : kMostVectors;
    // The first two tiles each fetch half of the next strip.
    const T* ahead = next + (j ? kStripRows / 2 * x.stride : 0);
    kTiles[vectors - 1](x, ahead, panels + std::size_t(j) * length, excesses + j, columns, length,
                        products + j);
  }
}

}  // namespace

template <class T>
const PanelKernels<T>& panel_kernels() {
  if constexpr (kVectorBytes == 64) {
    static constexpr PanelKernels<T> paired{excess<true, T>, arrange<T>, multiply<true, T>};
    if (has_spare_adders()) return paired;
  }
  static constexpr PanelKernels<T> plain{excess<false, T>, arrange<T>, multiply<false, T>};
  return plain;
}
template const PanelKernels<float>& panel_kernels();
template const PanelKernels<double>& panel_kernels();

}  // namespace monge::MONGE_ISA
