#include "kernels/planes.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

constexpr double kLower = 1 - 0x1p-48;

template <class T>
unsigned bounds(const T* node, int dim, const T* x, T limit, T* values) {
  unsigned bits = 0;
#pragma GCC unroll 4
  for (int child = 0; child < kBranches; child += kLanes<T>) {
    Vec<T> squares{}, slack{};
    for (int k = 0; k < dim; ++k) {
      const T* axis = node + (1 + 3 * k) * kBranches + child;
      const Vec<T> apart = x[k] - load(axis), astray = x[k] - load(axis + kBranches);
      squares += apart * apart;
      slack += max(astray, -astray) * load(axis + 2 * kBranches);
    }
    const Vec<T> bound = load(node + child) + kLower * squares - slack;
    store(values + child, bound);
    bits |= at_least<T>(splat(limit), bound) << child;
  }
  return bits;
}

template <class T>
unsigned nets(const T* leaf, int dim, const T* x, T limit, T* values) {
  unsigned bits = 0;
#pragma GCC unroll 4
  for (int point = 0; point < kLeafPoints; point += kLanes<T>) {
    Vec<T> squares{};
    for (int k = 0; k < dim; ++k) {
      const Vec<T> apart = x[k] - load(leaf + (1 + k) * kLeafPoints + point);
      squares += apart * apart;
    }
    const Vec<T> net = load(leaf + point) + kLower * squares;
    store(values + point, net);
    bits |= at_least<T>(splat(limit), net) << point;
  }
  return bits;
}

template <class T>
unsigned rivals(const T* leaf, int dim, const T* centre, const T* half, const T* anchor, T limit,
                T* values) {
  unsigned bits = 0;
#pragma GCC unroll 4
  for (int point = 0; point < kLeafPoints; point += kLanes<T>) {
    Vec<T> squares{}, gain{};
    for (int k = 0; k < dim; ++k) {
      const Vec<T> place = load(leaf + (1 + k) * kLeafPoints + point);
      const Vec<T> apart = centre[k] - place, astray = place - anchor[k];
      squares += apart * apart;
      gain += 2 * half[k] * max(astray, -astray);
    }
    const Vec<T> net = load(leaf + point) + kLower * squares;
    store(values + point, net);
    bits |= at_least<T>(limit + gain, net) << point;
  }
  return bits;
}

}  // namespace

template <class T>
const PlaneKernels<T>& plane_kernels() {
  static constexpr PlaneKernels<T> table{bounds<T>, nets<T>, rivals<T>};
  return table;
}
template const PlaneKernels<double>& plane_kernels();

}  // namespace monge::MONGE_ISA
