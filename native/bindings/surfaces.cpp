#include <nanobind/stl/array.h>

#include "bindings/bindings.hpp"
#include "clouds/bending.hpp"
#include "clouds/mesh.hpp"
#include "clouds/picture.hpp"
#include "kernels/field.hpp"

namespace monge::bindings {
namespace {

void require(bool holds) {
  if (!holds) throw nb::value_error("an array has the wrong shape");
}

std::vector<Point3> triples(const Input<double, 2>& array) {
  require(array.shape(1) == 3);
  std::vector<Point3> rows(array.shape(0));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {array(i, 0), array(i, 1), array(i, 2)};
  return rows;
}

// At least one row, each of a place and a normal.
std::vector<SurfacePoint> surface_points(const Input<double, 2>& array) {
  require(array.shape(0) > 0 && array.shape(1) == 6);
  std::vector<SurfacePoint> points;
  points.reserve(array.shape(0));
  for (const double *row = array.data(), *end = row + array.size(); row < end; row += 6) {
    points.push_back({{row[0], row[1], row[2]}, {row[3], row[4], row[5]}});
  }
  return points;
}

void write_row(const SurfacePoint& point, double* row) {
  for (int k = 0; k < 3; ++k) row[k] = point.place[k], row[3 + k] = point.normal[k];
}

nb::object to_rows(const std::vector<SurfacePoint>& points) {
  Aligned<double> values(6 * points.size());
  for (std::size_t i = 0; i < points.size(); ++i) write_row(points[i], &values[6 * i]);
  return to_numpy(std::move(values), {points.size(), 6});
}

Mesh mesh_of(const Input<double, 2>& vertices, const Input<std::int64_t, 2>& faces) {
  require(faces.shape(0) > 0 && faces.shape(1) == 3 && vertices.shape(0) <= UINT32_MAX);
  Mesh mesh{triples(vertices), std::vector<std::array<std::uint32_t, 3>>(faces.shape(0))};
  for (std::size_t i = 0; i < mesh.faces.size(); ++i) {
    for (int k = 0; k < 3; ++k) {
      require(std::uint64_t(faces(i, k)) < mesh.vertices.size());
      mesh.faces[i][k] = std::uint32_t(faces(i, k));
    }
  }
  return mesh;
}

nb::object areas(Input<double, 2> vertices, Input<std::int64_t, 2> faces) {
  return to_numpy(
      interruptibly(1, [&](const Context&) { return vertex_areas(mesh_of(vertices, faces)); }));
}

nb::object picture(Input<double, 2> vertices, Input<std::int64_t, 2> faces, Input<double, 2> colors,
                   std::uint16_t width, std::uint16_t height) {
  require(colors.shape(0) == vertices.shape(0));
  return to_numpy(picture_of(mesh_of(vertices, faces), triples(colors), width, height),
                  {height, width, 4});
}

void make_surface(MeshSurface* surface, Input<double, 2> vertices, Input<std::int64_t, 2> faces) {
  const nb::gil_scoped_release released;
  new (surface) MeshSurface(mesh_of(vertices, faces));
}

nb::object faces_at(const MeshSurface& surface, Input<double, 1> places) {
  return to_numpy(surface.faces_at({places.data(), places.size()}));
}

// `shares` are in proportion to those that each point takes of its face's corners.
nb::object points_on(const MeshSurface& surface, Input<std::int64_t, 1> faces,
                     Input<double, 2> shares) {
  require(shares.shape(0) == faces.size() && shares.shape(1) == 3);
  Aligned<double> rows(6 * faces.size());
  {
    const nb::gil_scoped_release released;
    for (std::size_t i = 0; i < faces.size(); ++i) {
      require(std::uint64_t(faces(i)) < surface.n_faces());
      const Point3 own{shares(i, 0), shares(i, 1), shares(i, 2)};
      write_row(surface.at(faces(i), plus({}, 1 / (own[0] + own[1] + own[2]), own)), &rows[6 * i]);
    }
  }
  return to_numpy(std::move(rows), {faces.size(), 6});
}

// The first points and functions of the three tables: the values, and the two slopes.
BendingTemplate template_of(const Input<float, 3>& tables, std::size_t n_points,
                            std::size_t n_functions) {
  const std::size_t stride = tables.shape(2);
  require(tables.shape(0) == 3 && n_points > 0 && n_points <= stride &&
          stride % kFieldPadding == 0);
  require(n_functions > 0 && n_functions <= tables.shape(1) && n_functions % kFieldPadding == 0);
  const auto table = [&](int k) { return Basis{&tables(k, 0, 0), n_points, n_functions, stride}; };
  return {table(0), table(1), table(2), {}, {}, 3};
}

void make_index(SurfaceIndex* index, Input<double, 2> rows, double weight, bool oriented) {
  const nb::gil_scoped_release released;
  new (index) SurfaceIndex(surface_points(rows), weight, oriented);
}

SurfaceIndex::Places places_near(const SurfaceIndex& index, const Input<double, 2>& queries) {
  const nb::gil_scoped_release released;
  SurfaceIndex::Places places;
  index.search(surface_points(queries), places);
  return places;
}

nb::object nearest(const SurfaceIndex& index, Input<double, 2> queries) {
  std::vector<SurfacePoint> points;
  points.reserve(queries.shape(0));
  for (const auto place : places_near(index, queries)) points.push_back(index.at(place).point);
  return to_rows(points);
}

nb::object nearest_rows(const SurfaceIndex& index, Input<double, 2> queries) {
  SurfaceIndex::Places places = places_near(index, queries);
  for (std::uint32_t& place : places) place = std::uint32_t(index.at(place).row);
  return to_numpy(std::move(places));
}

nb::object bent_template(Input<float, 3> tables, std::size_t n_points,
                         Input<double, 2> coefficients) {
  const BendingTemplate shape = template_of(tables, n_points, coefficients.shape(0));
  const std::vector<Point3> rows = triples(coefficients);
  return to_rows(interruptibly(1, [&](const Context&) { return bent(shape, rows); }));
}

nb::tuple bend_template(Input<float, 3> tables, Input<double, 1> prices, Input<double, 2> rest,
                        int dim, Input<double, 2> start, Input<double, 2> target,
                        Input<double, 2> probes, Input<double, 1> stiffnesses, double normal_weight,
                        bool oriented, Input<double, 1> forward, double backward, bool slides) {
  std::vector<Point3> coefficients = triples(start), linear = triples(rest);
  require(linear.size() == 3 && (dim == 2 || dim == 3));
  BendingTemplate shape = template_of(tables, forward.size(), coefficients.size());
  shape.prices = view_of(prices, int(coefficients.size()));
  shape.rest = {linear[0], linear[1], linear[2]};
  shape.dim = dim;
  const BendingRounds rounds{{stiffnesses.data(), stiffnesses.size()}, normal_weight, oriented,
                             {forward.data(), forward.size()},         backward,      slides};
  const BendingCosts costs = interruptibly(1, [&](const Context& context) {
    return bend(shape, surface_points(target), surface_points(probes), rounds, coefficients,
                context);
  });
  Vector values;
  for (const Point3& row : coefficients) values.insert(values.end(), row.begin(), row.end());
  return nb::make_tuple(to_numpy(std::move(values), {coefficients.size(), 3}), costs.misfit,
                        costs.strain);
}

}  // namespace

void bind_surfaces(nb::module_& module) {
  nb::class_<SurfaceIndex>(module, "SurfaceIndex")
      .def("__init__", make_index)
      .def("nearest", nearest)
      .def("nearest_rows", nearest_rows);
  nb::class_<MeshSurface>(module, "MeshSurface")
      .def("__init__", make_surface)
      .def("faces_at", faces_at)
      .def("points_on", points_on)
      .def_ro("center", &MeshSurface::center)
      .def_ro("radius", &MeshSurface::radius)
      .def_ro("area", &MeshSurface::area)
      .def_ro("oriented", &MeshSurface::oriented);
  module.def("vertex_areas", areas);
  module.def("picture_of", picture);
  module.def("bent_template", bent_template);
  module.def("bend_template", bend_template);
}

}  // namespace monge::bindings
