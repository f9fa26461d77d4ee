// Whether potentials from another problem are a better start than a coarser copy of this one gives.
#pragma once

#include "exact/level.hpp"
#include "support/context.hpp"

namespace monge {

// The given potentials of a side that passes the test, or none. The test is that, if each point of
// the other side takes its best partner, no run of the partners is further from its due than chance
// would leave it. It costs one pass, and is sharpest when runs are neighbours in space.
Duals trusted_start(const Level& level, Duals given, const Context& context);

}  // namespace monge
