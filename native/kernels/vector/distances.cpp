// CMakeLists.txt keeps the compiler from fusing products and sums here.
#include "kernels/distances.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

inline int list_lanes(unsigned lanes, int first, int* places, int count) {
  for (; lanes; lanes &= lanes - 1) places[count++] = first + __builtin_ctz(lanes);
  return count;
}

template <class T>
T shorten(const T* points, int width, int dim, const T* site, T* gaps) {
  Vec<T> widest{};
  for (int i = 0; i < width; i += kLanes<T>) {
    Vec<T> squared{};
    for (int k = 0; k < dim; ++k) {
      const Vec<T> apart = load(points + std::size_t(k) * width + i) - site[k];
      squared += apart * apart;
    }
    const Vec<T> known = load(gaps + i), gap = squared < known ? squared : known;
    store(gaps + i, gap);
    widest = max(widest, gap);
  }
  return largest<T>(widest);
}

template <class T>
int boxes_within(const T* lows, const T* highs, int width, int dim, const T* site, const T* gaps,
                 int* boxes) {
  int count = 0;
  for (int i = 0; i < width; i += kLanes<T>) {
    Vec<T> squared{};
    for (std::size_t k = 0, at = i; k < std::size_t(dim); ++k, at += width) {
      const Vec<T> apart =
          max(max(load(lows + at) - site[k], site[k] - load(highs + at)), Vec<T>{});
      squared += apart * apart;
    }
    count = list_lanes(at_least<T>(load(gaps + i), squared), i, boxes, count);
  }
  return count;
}

template <class T>
int greatest(const T* values, int width, int* places) {
  Vec<T> tops = splat(kLowest<T>);
  for (int i = 0; i < width; i += kLanes<T>) tops = max(tops, load(values + i));
  const Vec<T> top = splat(largest<T>(tops));
  int count = 0;
  for (int i = 0; i < width; i += kLanes<T>) {
    count = list_lanes(at_least<T>(load(values + i), top), i, places, count);
  }
  return count;
}

template <class T>
void nearest_sites(const T* points, int width, const T* sites, int count, T* nearest) {
  for (std::size_t i = 0, row = width; i < row; i += kLanes<T>) {
    const Vec<T> x = load(points + i), y = load(points + row + i), z = load(points + 2 * row + i);
    Vec<T> least = splat(-kLowest<T>), index{}, j{};
    for (const T* site = sites; site < sites + 3 * count; site += 3, j += T(1)) {
      const Vec<T> a = x - site[0], b = y - site[1], c = z - site[2],
                   squared = a * a + b * b + c * c;
      index = squared < least ? j : index;
      least = squared < least ? squared : least;
    }
    store(nearest + i, index);
  }
}

}  // namespace

template <class T>
const DistanceKernels<T>& distance_kernels() {
  static_assert(kDistancePadding % kLanes<T> == 0);
  static constexpr DistanceKernels<T> table{shorten<T>, boxes_within<T>, greatest<T>,
                                            nearest_sites<T>};
  return table;
}
template const DistanceKernels<double>& distance_kernels();

}  // namespace monge::MONGE_ISA
