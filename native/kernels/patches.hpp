// The kernel that sums a patch of a Gibbs matrix: rows that lie close together, and their columns.
#pragma once

#include "kernels/instruction_set.hpp"

namespace monge {

// The rows of a patch are padded to a multiple of this.
inline constexpr int kPatchPadding = 32;

// For a row with slopes s, its score is level + s . offset.
template <class T>
struct PatchColumn {
  T level, offset[3];
};

template <class T>
struct Patch {
  int rows, count;
  const T* slopes[3];  // of the rows, by axis
  const PatchColumn<T>* columns;
  const T* values;  // one for each column; may be null
};

template <class T>
struct PatchKernels {
  // Each row's log2 of the sum of 2^score. With values, also the mean of value - score under
  // those terms.
  void (*sum)(const Patch<T>& patch, double* log_sums, double* means);
};

MONGE_DISPATCH(PatchKernels, patch_kernels)

}  // namespace monge
