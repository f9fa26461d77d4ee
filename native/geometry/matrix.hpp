// Costs that the caller holds as a dense or a sparse matrix.
#pragma once

#include "geometry/geometry.hpp"

namespace monge {

// Reads the row-major `costs` in place, so they must outlive the geometry. Floats are scored in
// their own precision only if `largest` bounds the size of the finite ones.
template <class T>
GeometryPtr dense_geometry(const T* costs, int rows, int columns, double largest = kInfinity);

// Pairs that are not listed are barred. Each row's columns must be distinct.
GeometryPtr sparse_geometry(SparseRows costs, int columns);

}  // namespace monge
