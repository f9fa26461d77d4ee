#include "bindings/bindings.hpp"
#include "clouds/closest_points.hpp"
#include "clouds/farthest_points.hpp"
#include "clouds/poses.hpp"

namespace monge::bindings {
namespace {

int dimension_of(const Input<double, 3>& matrices) {
  const std::size_t dim = matrices.shape(1);
  if (matrices.shape(2) != dim || (dim != 2 && dim != 3)) {
    throw nb::value_error("rotations must be 2 by 2 or 3 by 3");
  }
  return int(dim);
}

std::vector<Matrix3> in_space(const Input<double, 3>& matrices) {
  const int dim = dimension_of(matrices);
  std::vector<Matrix3> widened(matrices.shape(0), Matrix3{{{}, {}, {0, 0, 1}}});
  for (std::size_t i = 0; i < widened.size(); ++i) {
    for (int row = 0; row < dim; ++row) {
      for (int k = 0; k < dim; ++k) widened[i][row][k] = matrices(i, row, k);
    }
  }
  return widened;
}

nb::object to_array(const std::vector<Matrix3>& matrices, std::size_t dim) {
  Vector values;
  for (const Matrix3& matrix : matrices) {
    for (std::size_t row = 0; row < dim; ++row) {
      values.insert(values.end(), matrix[row].begin(), matrix[row].begin() + dim);
    }
  }
  return to_numpy(std::move(values), {matrices.size(), dim, dim});
}

std::vector<Point3> points_of(const Input<double, 2>& points, int dim) {
  if (!points.shape(0) || int(points.shape(1)) != dim || dim > 3) {
    throw nb::value_error("points have the wrong shape");
  }
  std::vector<Point3> rows(points.shape(0));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (int k = 0; k < dim; ++k) rows[i][k] = points(i, k);
  }
  return rows;
}

Outline outline_of(const Input<double, 2>& points, const Input<double, 1>& weights, int dim) {
  const View masses = view_of(weights, int(points.shape(0)));
  return {points_of(points, dim), Vector(masses.begin(), masses.end())};
}

nb::tuple gathered(Input<double, 2> points, Input<double, 1> weights, Input<double, 2> sites) {
  const std::size_t dim = points.shape(1);
  const Outline cloud = outline_of(points, weights, int(dim));
  const std::vector<Point3> centers = points_of(sites, int(dim));
  Outline cells = interruptibly(1, [&](const Context&) { return gather_mass(cloud, centers); });
  Vector values;
  for (const Point3& p : cells.points) values.insert(values.end(), p.begin(), p.begin() + dim);
  return nb::make_tuple(to_numpy(std::move(values), {cells.points.size(), dim}),
                        to_numpy(std::move(cells.weights)));
}

nb::object farthest(Input<double, 2> points, std::size_t axis, std::size_t first,
                    std::size_t count) {
  if (first >= points.shape(0) || axis >= points.shape(1)) {
    throw nb::value_error("an index lies outside the points");
  }
  return to_numpy(interruptibly(1, [&](const Context& context) {
    return farthest_points({points.data(), points.size()}, points.shape(1), axis, first, count,
                           context);
  }));
}

nb::object around(Input<double, 2> points, Input<double, 1> center, bool outermost,
                  std::size_t count) {
  if (!points.size()) throw nb::value_error("points have the wrong shape");
  const View middle = view_of(center, int(points.shape(1)));
  return to_numpy(interruptibly(1, [&](const Context& context) {
    return farthest_around({points.data(), points.size()}, middle, outermost, count, context);
  }));
}

nb::tuple match(Input<double, 2> x, Input<double, 2> y, Input<double, 1> a, Input<double, 1> b,
                Input<double, 3> starts, int steps) {
  const int dim = dimension_of(starts);
  const Outline cloud = outline_of(x, a, dim), target = outline_of(y, b, dim);
  std::vector<Matrix3> rotations = in_space(starts);
  Vector costs = interruptibly(1, [&](const Context&) {
    return match_closest_points(cloud, target, dim, steps, rotations);
  });
  return nb::make_tuple(to_array(rotations, dim), to_numpy(std::move(costs)));
}

nb::tuple refine(Input<double, 2> x, Input<double, 2> y, Input<double, 1> a, Input<double, 1> b,
                 Input<double, 3> starts) {
  const int dim = dimension_of(starts);
  const Outline cloud = outline_of(x, a, dim), target = outline_of(y, b, dim);
  Poses poses = interruptibly(1, [&, rotations = in_space(starts)](const Context& context) {
    return refine_poses(cloud, target, dim, rotations, context);
  });
  return nb::make_tuple(to_array(poses.rotations, dim), to_numpy(std::move(poses.costs)));
}

nb::object distinct(Input<double, 3> rotations, Input<double, 1> costs, std::size_t count) {
  const View values = view_of(costs, int(rotations.shape(0)));
  return to_numpy(
      best_distinct({in_space(rotations), Vector(values.begin(), values.end())}, count));
}

nb::object best_orthogonal(Input<double, 3> overlaps, Input<double, 3> like) {
  const int dim = dimension_of(like);
  std::vector<Matrix3> matrices = in_space(overlaps), hands = in_space(like);
  if (matrices.size() != hands.size()) throw nb::value_error("an array has the wrong length");
  for (std::size_t i = 0; i < hands.size(); ++i)
    matrices[i] = procrustes(matrices[i], hands[i], dim);
  return to_array(matrices, dim);
}

}  // namespace

void bind_clouds(nb::module_& module) {
  module.def("farthest_points", farthest);
  module.def("farthest_around", around);
  module.def("match_closest_points", match);
  module.def("gather_mass", gathered);
  module.def("refine_poses", refine);
  module.def("best_distinct", distinct);
  module.def("procrustes", best_orthogonal);
}

}  // namespace monge::bindings
