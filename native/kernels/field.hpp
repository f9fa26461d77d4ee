// Products with a basis of functions that move points in space.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kFieldPadding = 16;

// `basis` has a row of `stride` for each point, of which `width`, a multiple of kFieldPadding, is
// used. Coefficients are three rows of `width`. Results are added to `sums`.
template <class T>
struct FieldKernels {
  // B c, three numbers for each point.
  void (*evaluate)(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
                   const T* coefficients, T* sums);
  // Bᵀ f, for three forces at each point.
  void (*project)(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
                  const T* forces, T* sums);
  // Bᵀ S B c, for a 3 by 3 stiffness at each point, in one pass over the basis.
  void (*resist)(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
                 const T* stiffness, const T* coefficients, T* sums);
};

MONGE_DISPATCH(FieldKernels, field_kernels)

}  // namespace monge
