// The mean and variance of a cloud, which NumPy is slow to take down narrow arrays.
#pragma once

#include <algorithm>
#include <utility>

#include "support/sums.hpp"

namespace monge {

// `points` has a row of `dim` coordinates for each of the weights, which total 1. Measured from one
// of its points, a cloud with no spread has an exact mean.
template <class T>
Vector mean_of(const T* points, std::size_t dim, View weights) {
  constexpr std::size_t kRowsAtOnce = 256;  // short sums pile up less rounding
  const T* origin = points + (std::ranges::max_element(weights) - weights.begin()) * dim;
  Vector total(dim), part(dim);
  for (std::size_t first = 0; first < weights.size(); first += kRowsAtOnce) {
    for (std::size_t i = first; i < std::min(first + kRowsAtOnce, weights.size()); ++i) {
      for (std::size_t k = 0; k < dim; ++k) {
        part[k] += weights[i] * (double(points[i * dim + k]) - origin[k]);
      }
    }
    for (std::size_t k = 0; k < dim; ++k) total[k] += std::exchange(part[k], 0);
  }
  return tabulate(dim, [&](std::size_t k) { return origin[k] + total[k]; });
}

template <class T>
double variance_of(const T* points, std::size_t dim, View weights) {
  const Vector mean = mean_of(points, dim, weights);
  return add_up(weights.size(), [&](std::size_t i) {
    double squared = 0;
    for (std::size_t k = 0; k < dim; ++k) {
      squared += (points[i * dim + k] - mean[k]) * (points[i * dim + k] - mean[k]);
    }
    return weights[i] * squared;
  });
}

}  // namespace monge
