#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "bindings/bindings.hpp"
#include "exact/pricing.hpp"
#include "geometry/extents.hpp"
#include "geometry/grid.hpp"
#include "geometry/matrix.hpp"
#include "geometry/wide_points.hpp"
#include "kernels/dense.hpp"
#include "support/compensated.hpp"
#include "support/recycling.hpp"

namespace monge::bindings {
namespace {

template <class T>
PointSetPtr point_set(const Input<T, 2>& points) {
  return std::make_shared<PointSet>(Vector(points.data(), points.data() + points.size()),
                                    int(points.shape(1)));
}

template <class T>
GeometryHandle from_points(Input<T, 2> x, Input<T, 2> y, Formula formula, double exponent) {
  return {std::make_shared<PointGeometry>(point_set(x), point_set(y), Metric{formula, exponent}),
          {}};
}

template <class T>
GeometryHandle from_wide_points(Input<T, 2> x, Input<T, 2> y, Formula formula, double exponent) {
  if (x.shape(1) != y.shape(1)) throw nb::value_error("an array has the wrong length");
  return {wide_geometry(x.data(), y.data(), int(x.shape(0)), int(y.shape(0)), int(x.shape(1)),
                        {formula, exponent}),
          {nb::ndarray<nb::ro>(x), nb::ndarray<nb::ro>(y)}};
}

// The matrix of wide points' costs, its error and a bound on its entries. It is in single precision
// if that error is within `allowed`.
nb::tuple cost_matrix(const GeometryHandle& handle, double allowed, int threads) {
  const WideGeometry* points = handle.geometry->wide();
  if (!points) throw nb::value_error("only wide points have a matrix product");
  const std::size_t n = points->rows, m = points->columns;
  if (allowed > 0) {
    Recycled<float> costs(n * m);
    const auto written = interruptibly(threads, [&](const Context& context) {
      return points->write_floats(costs.data(), allowed, context);
    });
    if (written)
      return nb::make_tuple(to_numpy(std::move(costs), {n, m}), written->error, written->largest);
  }
  Recycled<double> costs(n * m);
  interruptibly(threads,
                [&](const Context& context) { points->write_costs(costs.data(), context); });
  return nb::make_tuple(to_numpy(std::move(costs), {n, m}), 0.0, kInfinity);
}

GeometryHandle from_grid(Input<double, 2> x, Input<double, 2> y, GridGeometry::Shape source,
                         GridGeometry::Shape target) {
  return {std::make_shared<GridGeometry>(point_set(x), point_set(y), std::move(source),
                                         std::move(target)),
          {}};
}

template <class T>
GeometryHandle from_dense(Input<T, 2> costs, double largest) {
  return {dense_geometry(costs.data(), int(costs.shape(0)), int(costs.shape(1)), largest),
          {nb::ndarray<nb::ro>(costs)}};
}

GeometryHandle from_sparse(Input<std::int64_t, 1> starts, Input<int, 1> columns,
                           Input<double, 1> costs, int width) {
  SparseRows rows{{starts.data(), starts.data() + starts.size()},
                  {columns.data(), columns.data() + columns.size()},
                  {costs.data(), costs.data() + costs.size()}};
  return {sparse_geometry(std::move(rows), width), {}};
}

// The least and the greatest value; NaN if any is. There must be at least one.
template <class T>
std::pair<double, double> value_range(nb::ndarray<const T, nb::c_contig, nb::device::cpu> values) {
  const Range range = dense_kernels<T>().range(values.data(), values.size());
  return {range.low, range.high};
}

std::pair<double, double> least_and_total(Input<double, 1> weights) {
  const View values{weights.data(), weights.size()};
  return {dense_kernels<double>().range(values.data(), values.size()).low, accurate_sum(values)};
}

template <class T>
std::pair<double, double> read_points(const Input<T, 2>& x, const Input<T, 2>& y, T* x_copy,
                                      T* y_copy) {
  if (!x.size() || !y.size() || x.shape(1) != y.shape(1))
    throw nb::value_error("an array has the wrong length");
  const Extents found =
      extents_of<T>({x.data(), x.shape(0), x_copy}, {y.data(), y.shape(0), y_copy}, x.shape(1));
  return {found.own, found.joint};
}

template <class T>
std::pair<double, double> extents(Input<T, 2> x, Input<T, 2> y) {
  return read_points<T>(x, y, nullptr, nullptr);
}

// Returns the two copies and the extents.
template <class T>
nb::tuple copy_points(Input<T, 2> x, Input<T, 2> y) {
  Recycled<T> x_copy(x.size()), y_copy(y.size());
  const auto found = read_points(x, y, x_copy.data(), y_copy.data());
  return nb::make_tuple(to_numpy(std::move(x_copy), {x.shape(0), x.shape(1)}),
                        to_numpy(std::move(y_copy), {y.shape(0), y.shape(1)}), found);
}

// Each row's column of least cost - potential, or -1.
nb::object best_columns(const GeometryHandle& handle, Input<double, 1> potentials, int threads) {
  const Geometry& geometry = *handle.geometry;
  const View g = view_of(potentials, geometry.columns);
  return to_numpy(interruptibly(threads, [&](const Context& context) {
    const Offers offers = cheapest(geometry, g, {}, 1, context);
    std::vector<int> best(geometry.rows);
    for (int i = 0; i < geometry.rows; ++i) best[i] = offers[i].empty() ? -1 : offers[i][0].column;
    return best;
  }));
}

}  // namespace

void bind_geometry(nb::module_& module) {
  nb::enum_<Formula>(module, "Formula")
      .value("sqeuclidean", Formula::sqeuclidean)
      .value("euclidean", Formula::euclidean)
      .value("cityblock", Formula::cityblock)
      .value("power", Formula::power)
      .value("cityblock_power", Formula::cityblock_power)
      .value("great_circle", Formula::great_circle);
  nb::class_<GeometryHandle>(module, "Geometry")
      .def_static("from_points", from_points<double>)
      .def_static("from_points", from_points<float>)
      .def_static("from_wide_points", from_wide_points<double>)
      .def_static("from_wide_points", from_wide_points<float>)
      .def_static("from_dense", from_dense<double>, nb::arg(), nb::arg() = kInfinity)
      .def_static("from_dense", from_dense<float>, nb::arg(), nb::arg() = kInfinity)
      .def_static("from_grid", from_grid)
      .def_static("from_sparse", from_sparse)
      .def("transposed",
           [](const GeometryHandle& handle) {
             return GeometryHandle{handle.geometry->transposed(), handle.storage};
           })
      .def("cost_matrix", cost_matrix)
      .def("best_columns", best_columns);
  module.def("value_range", value_range<double>);
  module.def("value_range", value_range<float>);
  module.def("least_and_total", least_and_total);
  module.def("extents", extents<double>);
  module.def("extents", extents<float>);
  module.def("copy_points", copy_points<double>);
  module.def("copy_points", copy_points<float>);
}

}  // namespace monge::bindings
