// Kernels that look at the children of one node of a PlaneTree, or at the points of one leaf.
#pragma once

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kBranches = 8;
inline constexpr int kLeafPoints = 16;

// All write a value for each child or point, and return a bit for each that is at most `limit`.
// Values err on the low side by more than their rounding.
template <class T>
struct PlaneKernels {
  // floor + |x - centre|^2 - the sum over the axes of width * |x - source|, from
  // node = [floor][centre, source, width of the first axis][...], each of kBranches numbers.
  unsigned (*bounds)(const T* node, int dim, const T* x, T limit, T* values);
  // floor + |x - y|^2, from leaf = [floor][first axis][...], each of kLeafPoints numbers.
  unsigned (*nets)(const T* leaf, int dim, const T* x, T limit, T* values);
  // The same from the centre of a box, but a point's bit is set if its value, less the most that it
  // gains on a point at `anchor` anywhere in the box, is at most `limit`.
  unsigned (*rivals)(const T* leaf, int dim, const T* centre, const T* half, const T* anchor,
                     T limit, T* values);
};

MONGE_DISPATCH(PlaneKernels, plane_kernels)

}  // namespace monge
