// Farthest-point sampling.
#pragma once

#include <cstdint>
#include <vector>

#include "support/arrays.hpp"
#include "support/context.hpp"

namespace monge {

// Up to `count` distinct points from `first` on, each the farthest from those before it. Ties go
// to the lowest along `axis`, and then to the earliest. `points` has rows of `dim` coordinates.
std::vector<std::int64_t> farthest_points(View points, std::size_t dim, std::size_t axis,
                                          std::size_t first, std::size_t count,
                                          const Context& context);

// The same from the point that is farthest from `center` if `outermost`, and else from the nearest.
// The axis is the longest side.
std::vector<std::int64_t> farthest_around(View points, View center, bool outermost,
                                          std::size_t count, const Context& context);

}  // namespace monge
