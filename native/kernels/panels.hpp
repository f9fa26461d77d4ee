// Inner products of many points with many. With the columns' points side by side in the lanes, no
// sum across lanes is needed, which repays rearranging them.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

// Columns come in multiples of this, and are quickest in threes of those.
inline constexpr int kPanelPoints = 16;

// Points that lie `stride` apart, padded as in products.hpp, and the `excess` of each.
template <class T>
struct PointRun {
  const T* coordinates;
  std::size_t stride;
  const double* excesses;
};

template <class T>
struct PanelKernels {
  // What a point adds to each of its products, and `multiply` takes off again.
  double (*excess)(const T* point, int length);
  void (*arrange)(const T* points, std::size_t stride, int count, int length, T* panels);
  // products[r * columns + j] = x[r] . y[j] for kStripRows points x, and y as `arrange` left them.
  // The strip at `next` is brought into the cache meanwhile.
  void (*multiply)(PointRun<T> x, const T* next, const T* panels, const double* excesses,
                   int columns, int length, double* products);
};

MONGE_DISPATCH(PanelKernels, panel_kernels)

}  // namespace monge
