// The Wasserstein distance on a line, which needs neither plan nor potentials.
#pragma once

#include <optional>

#include "support/arrays.hpp"

namespace monge {

struct LinePoints {
  View positions, weights;
  double total;  // of the weights
};

// Between the two as distributions. The points may be in any order, and must be within 1e300 of 0.
// Returns nothing if a weight is too light for integer masses.
std::optional<double> distance_on_line(const LinePoints& x, const LinePoints& y, double p);

}  // namespace monge
