// Costs that lie in memory, for the solvers that read them many times.
#pragma once

#include <algorithm>

#include "geometry/geometry.hpp"
#include "kernels/dense.hpp"
#include "support/context.hpp"
#include "support/recycling.hpp"

namespace monge {

// Rows that somebody else owns.
template <class T>
struct CostRows {
  const T* operator[](int row) const { return data + row * stride; }

  const T* data;
  int rows, columns;
  std::size_t stride;
};

// Rows in double precision, each padded with infinity to a whole number of lines.
class CostTable {
 public:
  CostTable(int rows, int columns);
  CostTable(const Geometry& geometry, const Context& context);

  const int rows, columns, width;

  double* operator[](int row) { return &costs_[std::size_t(row) * width]; }
  const double* operator[](int row) const { return &costs_[std::size_t(row) * width]; }
  CostRows<double> view() const { return {costs_.data(), rows, columns, std::size_t(width)}; }
  // The costs are all of them, one row after another.
  template <class T>
  void load(const T* costs) {
    for (int i = 0; i < rows; ++i)
      std::copy_n(costs + std::size_t(i) * columns, columns, (*this)[i]);
  }

 private:
  Recycled<double> costs_;
};

// Writes a first guess at the column potentials: the columns' means, which take out what a
// translation adds to the costs. Where columns differ by chance alone it writes zeros, since means
// would then only add noise and break ties.
template <class T>
void guess_potentials(const CostRows<T>& costs, double* g);

// Raises each column's potential until one of its pairs is tight, which about halves the searches
// of an assignment. `scratch` has room for as many numbers.
template <class T>
void raise_potentials(const CostRows<T>& costs, double* g, double* scratch);

}  // namespace monge
