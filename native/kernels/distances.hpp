// Squared distances that are rounded alike on every processor, so that ties break alike.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kDistancePadding = 8;

// Points and corners are `dim` rows of `width` coordinates, a multiple of kDistancePadding.
template <class T>
struct DistanceKernels {
  // Lowers each point's gap to its distance from `site`, and returns the widest.
  T (*shorten)(const T* points, int width, int dim, const T* site, T* gaps);
  // Lists the boxes that are no farther from `site` than their gaps, and returns their number.
  int (*boxes_within)(const T* lows, const T* highs, int width, int dim, const T* site,
                      const T* gaps, int* boxes);
  // Lists the places of the greatest value, and returns their number.
  int (*greatest)(const T* values, int width, int* places);
  // For points in space, writes which of `count` sites, three coordinates each, is the first
  // nearest.
  void (*nearest_sites)(const T* points, int width, const T* sites, int count, T* nearest);
};

MONGE_DISPATCH(DistanceKernels, distance_kernels)

}  // namespace monge
