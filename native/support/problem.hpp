// What the exact and the entropic solver are both given, and what both return.
#pragma once

#include <cstdint>
#include <optional>

#include "geometry/geometry.hpp"

namespace monge {

struct Problem {
  GeometryPtr geometry;
  View a, b;                   // non-negative; of equal totals when all of both must move
  View f, g;                   // starting potentials; either may be empty
  std::optional<double> mass;  // how much to move, when not all
  double tolerance;            // on the L1 marginal error, over the total mass
  double mass_rounding;        // the share of the mass that may be put down to rounding
  std::int64_t max_iterations;
  double memory_budget;  // bytes for stored matrices
  // For entropic transport alone:
  double epsilon;
  double rho_a, rho_b;  // infinite for a hard marginal
  bool start_exact;     // for costs with barred pairs, or with entries that stand for them
};

enum class Status { converged, unfinished, infeasible };

struct Result {
  Status status = Status::unfinished;
  Vector f, g;
  double cost = 0, value = 0, marginal_error = 0;
  std::int64_t iterations = 0;
};

}  // namespace monge
