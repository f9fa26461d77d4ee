// The areas of a triangle mesh, and points drawn from its surface.
#pragma once

#include <cstdint>

#include "clouds/surface_index.hpp"
#include "support/arrays.hpp"

namespace monge {

struct Mesh {
  std::vector<Point3> vertices;
  std::vector<std::array<std::uint32_t, 3>> faces;  // at least one
};

// The area of the faces around each vertex, up to a common factor.
Vector vertex_areas(Mesh mesh);

// The surface, centred and brought to a root mean square distance of 1 from the origin.
class MeshSurface {
 public:
  explicit MeshSurface(Mesh mesh);

  // For each of the `places`, which rise from 0 to 1, the face that lies so far through the area.
  std::vector<std::int64_t> faces_at(View places) const;
  // The point that takes these shares of a face's corners.
  SurfacePoint at(std::size_t face, const Point3& shares) const;
  std::size_t n_faces() const { return mesh_.faces.size(); }

  // In the file, a point p lies at center + radius p. An `area` of 0 leaves the rest undefined.
  Point3 center{};
  double radius = 0, area = 0;
  // Whether neighbouring faces agree on the outside. Normals then point to it, and vary smoothly.
  bool oriented = false;

 private:
  void orient();

  Mesh mesh_;
  Vector areas_;  // of the faces up to each
  std::vector<Point3> face_normals_, vertex_normals_;
};

}  // namespace monge
