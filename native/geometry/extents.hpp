// How far two sets of points reach.
#pragma once

#include <cstddef>

namespace monge {

// Points one after another, and where to copy them as they are read, if anywhere.
template <class T>
struct Reading {
  const T* points;
  std::size_t count;
  T* copy = nullptr;
};

// The longest side of either set's bounding box, and of the box around both.
struct Extents {
  double own, joint;  // NaN unless all coordinates are finite
};

template <class T>
Extents extents_of(Reading<T> x, Reading<T> y, std::size_t dim);

}  // namespace monge
