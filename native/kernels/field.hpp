// Products with a basis of functions that move points in space.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kFieldPadding = 16;

// A row of `stride` values for each function, of which the first `n_points` are used. Both counts
// are multiples of kFieldPadding.
template <class T>
struct BasisRows {
  const T* values;
  std::size_t n_points, n_functions, stride;
};

// Coefficients are three rows of `n_functions`, and what belongs to the points is rows of
// `n_points`.
template <class T>
struct FieldKernels {
  // Writes B c, the three coordinates of the points' moves.
  void (*evaluate)(const BasisRows<T>& basis, const T* coefficients, T* moves);
  // Adds Bᵀ f to `sums`.
  void (*project)(const BasisRows<T>& basis, const T* forces, T* sums);
  // Adds Bᵀ S B c to `sums`, reading the basis from memory once. The rows of the symmetric
  // stiffness S are xx, yy, zz, yz, zx and xy.
  void (*resist)(const BasisRows<T>& basis, const T* stiffness, const T* coefficients, T* sums);
};

MONGE_DISPATCH(FieldKernels, field_kernels)

}  // namespace monge
