// What is done to every cell of a sample: the arcsinh, and the search for its reference point.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kCellsInTile = 48;
inline constexpr int kCentersAtOnce = 4;

template <class T>
struct CellKernels {
  void (*arcsinh)(T* values, std::size_t count);
  // `tile` holds `dim` rows of kCellsInTile coordinates. Each of the `count` centres, a multiple of
  // kCentersAtOnce, is `dim` coordinates and an offset. For each cell, gives the centre with the
  // greatest sum of dot product and offset. Ties go to the first.
  void (*best)(const T* tile, int dim, const T* centers, int count, T* indices);
};

MONGE_DISPATCH(CellKernels, cell_kernels)

}  // namespace monge
