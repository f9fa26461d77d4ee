// Farthest-point sampling.
#pragma once

#include <cstdint>
#include <vector>

#include "support/arrays.hpp"
#include "support/context.hpp"

namespace monge {

// Up to `count` distinct points, each the farthest from those before it. The first is the farthest
// from `center` if `outermost`, and else the nearest. Ties go to the lowest along the longest side,
// and then to the earliest. `points` has at least one row of as many coordinates as `center`.
std::vector<std::int64_t> farthest_points(View points, View center, bool outermost,
                                          std::size_t count, const Context& context);

}  // namespace monge
