// A picture of a coloured mesh.
#pragma once

#include <cstdint>

#include "clouds/mesh.hpp"

namespace monge {

// Rows of red, green, blue and opacity, from y = 0 up. The vertices are in pixels, and z is
// nearness to the eye. Each has a colour of three shares, which are blended across the faces.
std::vector<std::uint8_t> picture_of(const Mesh& mesh, std::span<const Point3> colors, int width,
                                     int height);

}  // namespace monge
