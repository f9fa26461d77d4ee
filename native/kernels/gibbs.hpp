// Kernels that exponentiate scores, and multiply by the result. All logarithms are to base 2.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

struct PlanSums {
  double mass, score;
};

// A `width` is a whole number of panels, while a `count` may be anything.
template <class T>
struct GibbsKernels {
  // The sum of 2^(score - peak).
  T (*sum_powers)(const T* scores, int width, T peak);
  // The same, and writes the powers.
  T (*raise_and_sum)(const T* scores, int width, T peak, T* powers);
  // values = 2^(values - peak), or 0 where values - peak < least. Overflow saturates.
  void (*raise)(T* values, std::size_t count, T peak, T least);
  void (*logarithm)(T* values, std::size_t count);
  // result[r] = the product of `vector` with the row at matrix + r * stride.
  void (*multiply)(const T* matrix, std::size_t stride, int rows, const T* vector, int width,
                   T* result);
  // Adds to `sums` the rows at matrix + r * stride, each times weights[r].
  void (*add_rows)(const T* matrix, std::size_t stride, int rows, const T* weights, int width,
                   T* sums);
  // result[rows][width] = left[rows][inner] * right[inner][width]; rows is a multiple of 4.
  // A matrix like `right` at `next` is brought into the cache meanwhile.
  void (*multiply_matrices)(const T* left, const T* right, const T* next, int rows, int inner,
                            int width, T* result);
  // With p = 2^(scale * score + bias + offset): adds p to columns, and sums p and p * score.
  PlanSums (*add_plan_row)(const T* scores, const T* bias, int width, T scale, T offset,
                           T* columns);
};

MONGE_DISPATCH(GibbsKernels, gibbs_kernels)

}  // namespace monge
