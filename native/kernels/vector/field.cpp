#include "kernels/field.hpp"

#include "kernels/vector/lanes.hpp"

namespace monge::MONGE_ISA {
namespace {

// This many vectors of the basis are taken at a time, with three sums for each in the registers.
constexpr int kAtOnce = kVectorBytes == 64 ? 4 : 2;
// So many points' values stay in the cache from one product to the next.
constexpr std::size_t kPointsAtOnce = 256;

// GCC would read a vector from memory again for each of its three products.
template <class T>
inline Vec<T> load_once(const T* source) {
  Vec<T> v = load(source);
#if defined(__AVX2__)
  __asm__("" : "+v"(v));
#endif
  return v;
}

template <int Count, class T>
inline void move_points(const BasisRows<T>& basis, std::size_t first, const T* coefficients,
                        T* moves) {
  Vec<T> totals[3][Count] = {};
  for (std::size_t k = 0; k < basis.n_functions; ++k) {
    const T* values = basis.values + k * basis.stride + first;
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      const Vec<T> v = load_once(values + i * kLanes<T>);
      for (int a = 0; a < 3; ++a) totals[a][i] += v * coefficients[a * basis.n_functions + k];
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < 3 * Count; ++i) {
    store(moves + i / Count * basis.n_points + first + i % Count * kLanes<T>,
          totals[i / Count][i % Count]);
  }
}

template <class T>
void evaluate(const BasisRows<T>& basis, const T* coefficients, T* moves) {
  static_assert(kFieldPadding % kLanes<T> == 0);
  std::size_t first = 0;
  for (; first + kAtOnce * kLanes<T> <= basis.n_points; first += kAtOnce * kLanes<T>) {
    move_points<kAtOnce>(basis, first, coefficients, moves);
  }
  for (; first < basis.n_points; first += kLanes<T>)
    move_points<1>(basis, first, coefficients, moves);
}

template <class T>
void project(const BasisRows<T>& basis, const T* forces, T* sums) {
  for (std::size_t k = 0; k < basis.n_functions; k += kAtOnce) {
    Vec<T> totals[3 * kAtOnce] = {};
    for (std::size_t point = 0; point < basis.n_points; point += kLanes<T>) {
      Vec<T> force[3];
      for (int a = 0; a < 3; ++a) force[a] = load_once(forces + a * basis.n_points + point);
#pragma GCC unroll 4
      for (int i = 0; i < kAtOnce; ++i) {
        const Vec<T> v = load_once(basis.values + (k + i) * basis.stride + point);
        for (int a = 0; a < 3; ++a) totals[a * kAtOnce + i] += v * force[a];
      }
    }
    const auto add = [&](int i, T total) {
      sums[i / kAtOnce * basis.n_functions + k + i % kAtOnce] += total;
    };
    if constexpr (3 * kAtOnce <= kLanes<T>) {
      const Vec<T> all = sums_of<T, 3 * kAtOnce>(totals);
#pragma GCC unroll 12
      for (int i = 0; i < 3 * kAtOnce; ++i) add(i, all[i]);
    } else {
#pragma GCC unroll 12
      for (int i = 0; i < 3 * kAtOnce; ++i) add(i, sum<T>(totals[i]));
    }
  }
}

template <class T>
void resist(const BasisRows<T>& basis, const T* stiffness, const T* coefficients, T* sums) {
  alignas(64) T forces[3 * kPointsAtOnce];
  for (std::size_t first = 0; first < basis.n_points; first += kPointsAtOnce) {
    const std::size_t left = basis.n_points - first,
                      n = left < kPointsAtOnce ? left : kPointsAtOnce;
    const BasisRows<T> some{basis.values + first, n, basis.n_functions, basis.stride};
    evaluate(some, coefficients, forces);
    for (std::size_t i = 0; i < n; i += kLanes<T>) {
      const auto s = [&](int row) { return load(stiffness + row * basis.n_points + first + i); };
      const Vec<T> x = load(forces + i), y = load(forces + n + i), z = load(forces + 2 * n + i);
      store(forces + i, s(0) * x + s(5) * y + s(4) * z);
      store(forces + n + i, s(5) * x + s(1) * y + s(3) * z);
      store(forces + 2 * n + i, s(4) * x + s(3) * y + s(2) * z);
    }
    project(some, forces, sums);
  }
}

}  // namespace

template <class T>
const FieldKernels<T>& field_kernels() {
  static constexpr FieldKernels<T> table{evaluate<T>, project<T>, resist<T>};
  return table;
}
template const FieldKernels<float>& field_kernels();

}  // namespace monge::MONGE_ISA
