// Passes over all the cells of a sample. Cells are rows of `width` values.
#pragma once

#include <cstdint>
#include <span>

#include "support/arrays.hpp"
#include "support/context.hpp"

namespace monge {

template <class T>
struct Cells {
  const T* values;
  std::size_t count, width;
  const T* row(std::size_t i) const { return values + i * width; }
};

// Some columns of the cells, as arcsinh(x / cofactor).
template <class T>
Aligned<float> arcsinh_columns(Cells<T> cells, std::span<const int> columns, double cofactor);

// For each cell, the centre with the least sum of squared distance and toll. Centres have a
// coordinate for each of `columns`. The search is in single precision, about the centres' mean and
// in units of `unit`.
template <class T>
Aligned<std::int32_t> assign_cells(Cells<T> cells, std::span<const int> columns, View centers,
                                   View tolls, double unit, const Context& context);

// For each of `count` labels, the weighted sums of its cells' values and, last, of their weights.
template <class T>
Vector sum_cells(Cells<T> cells, const std::int32_t* labels, const double* weights,
                 std::size_t count);

}  // namespace monge
