#include "clouds/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace monge {
namespace {

// Scans have a few edges where three faces meet, however they are wound.
constexpr double kMostClashingEdges = 0.01;

struct Frame {
  Point3 origin;
  double unit;
};

// Odd units must not overflow the areas, nor a distant origin or a stray vertex round them away.
Frame normalize(Mesh& mesh) {
  const Point3 origin = mesh.vertices[mesh.faces[0][0]];
  // Halved, so that no difference overflows.
  for (Point3& p : mesh.vertices) p = plus(plus({}, 0.5, p), -0.5, origin);
  double extent = 0;
  for (const auto& face : mesh.faces) {
    for (const std::uint32_t corner : face) {
      const auto& [x, y, z] = mesh.vertices[corner];
      extent = std::max(extent, std::max({std::abs(x), std::abs(y), std::abs(z)}));
    }
  }
  if (extent == 0) extent = 1;
  for (Point3& p : mesh.vertices) p = {p[0] / extent, p[1] / extent, p[2] / extent};
  return {origin, 2 * extent};
}

// Twice as long as the face is large.
Point3 normal_of(const Mesh& mesh, const std::array<std::uint32_t, 3>& face) {
  const Point3 &a = mesh.vertices[face[0]], &b = mesh.vertices[face[1]],
               &c = mesh.vertices[face[2]];
  return cross(plus(b, -1, a), plus(c, -1, a));
}

// Faces that agree on the outside run their shared edge both ways, so no edge is run twice one way.
bool is_wound_alike(const Mesh& mesh) {
  std::vector<std::size_t> starts(mesh.vertices.size() + 1);
  for (const auto& face : mesh.faces) {
    for (const std::uint32_t tail : face) ++starts[tail];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> heads(starts.back());
  for (const auto& face : mesh.faces) {
    for (int k = 0; k < 3; ++k) heads[--starts[face[k]]] = face[(k + 1) % 3];
  }
  std::vector<std::size_t> last_tail(mesh.vertices.size(), mesh.vertices.size());
  std::size_t clashes = 0;
  for (std::size_t tail = 0; tail < mesh.vertices.size(); ++tail) {
    for (std::size_t edge = starts[tail]; edge < starts[tail + 1]; ++edge) {
      clashes += last_tail[heads[edge]] == tail;
      last_tail[heads[edge]] = tail;
    }
  }
  return double(clashes) <= kMostClashingEdges * double(heads.size());
}

}  // namespace

Vector vertex_areas(Mesh mesh) {
  normalize(mesh);
  Vector areas(mesh.vertices.size());
  for (const auto& face : mesh.faces) {
    const Point3 normal = normal_of(mesh, face);
    const double area = std::sqrt(dot(normal, normal));
    for (const std::uint32_t corner : face) areas[corner] += area;
  }
  return areas;
}

MeshSurface::MeshSurface(Mesh mesh) : mesh_(std::move(mesh)) {
  const Frame frame = normalize(mesh_);
  // These moments are exact for flat triangles, so they do not depend on the mesh or the sample.
  Point3 first{};
  double total = 0, second = 0;
  face_normals_.reserve(n_faces());
  areas_.reserve(n_faces());
  for (const auto& face : mesh_.faces) {
    const Point3& normal = face_normals_.emplace_back(normal_of(mesh_, face));
    const double own = std::sqrt(dot(normal, normal)) / 2;
    Point3 sum{};
    double squares = 0;
    for (const std::uint32_t corner : face) {
      sum = plus(sum, 1, mesh_.vertices[corner]);
      squares += dot(mesh_.vertices[corner], mesh_.vertices[corner]);
    }
    first = plus(first, own, sum);
    second += own * (squares + dot(sum, sum));
    areas_.push_back(total += own);
  }
  if (total == 0) return;
  const Point3 mean = plus({}, 1 / (3 * total), first);
  const double spread = std::sqrt(second / (12 * total) - dot(mean, mean));
  for (Point3& p : mesh_.vertices) p = plus({}, 1 / spread, plus(p, -1, mean));
  center = plus(frame.origin, frame.unit, mean);
  radius = frame.unit * spread;
  area = total / (spread * spread);
  oriented = is_wound_alike(mesh_);
  if (oriented) orient();
}

void MeshSurface::orient() {
  vertex_normals_.resize(mesh_.vertices.size());
  double volume = 0;
  for (std::size_t i = 0; i < n_faces(); ++i) {
    volume += dot(mesh_.vertices[mesh_.faces[i][0]], face_normals_[i]);
    for (const std::uint32_t corner : mesh_.faces[i]) {
      vertex_normals_[corner] = plus(vertex_normals_[corner], 1, face_normals_[i]);
    }
  }
  for (Point3& normal : vertex_normals_) normal = plus({}, volume < 0 ? -1 : 1, direction(normal));
}

std::vector<std::int64_t> MeshSurface::faces_at(View places) const {
  std::vector<std::int64_t> faces;
  std::size_t face = 0;
  for (const double place : places) {
    while (face + 1 < n_faces() && areas_[face] < place * areas_.back()) ++face;
    faces.push_back(std::int64_t(face));
  }
  return faces;
}

SurfacePoint MeshSurface::at(std::size_t face, const Point3& shares) const {
  SurfacePoint point{{}, oriented ? Point3{} : face_normals_[face]};
  for (int k = 0; k < 3; ++k) {
    const std::uint32_t corner = mesh_.faces[face][k];
    point.place = plus(point.place, shares[k], mesh_.vertices[corner]);
    if (oriented) point.normal = plus(point.normal, shares[k], vertex_normals_[corner]);
  }
  return {point.place, direction(point.normal)};
}

}  // namespace monge
