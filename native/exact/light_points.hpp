// Points too light for the solvers' integer masses, which matter if they lie far enough away.
#pragma once

#include "exact/transport.hpp"

namespace monge {

// If the mass that rounding has lost could change the cost, ships it too. The light points form a
// problem of their own, in which all the heavy points of a side act as one at their potentials.
void ship_light_points(const Problem& problem, ExactResult& result, const Context& context);

}  // namespace monge
