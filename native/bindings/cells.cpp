#include "bindings/bindings.hpp"
#include "cells/assignment.hpp"

namespace monge::bindings {
namespace {

template <class T>
Cells<T> cells_of(const Input<T, 2>& points) {
  return {points.data(), points.shape(0), points.shape(1)};
}

std::span<const int> columns_of(const Input<int, 1>& columns, std::size_t width) {
  const std::span<const int> chosen(columns.data(), columns.size());
  if (chosen.empty()) throw nb::value_error("there are no columns");
  for (const int column : chosen) {
    if (std::size_t(column) >= width) throw nb::value_error("a column lies outside the points");
  }
  return chosen;
}

template <class T>
nb::object arcsinh(Input<T, 2> points, Input<int, 1> columns, double cofactor) {
  const auto chosen = columns_of(columns, points.shape(1));
  auto values = interruptibly(
      1, [&](const Context&) { return arcsinh_columns(cells_of(points), chosen, cofactor); });
  return to_numpy(std::move(values), {points.shape(0), chosen.size()});
}

template <class T>
nb::object assign(Input<T, 2> points, Input<int, 1> columns, Input<double, 2> centers,
                  Input<double, 1> tolls, double unit, int threads) {
  const auto chosen = columns_of(columns, points.shape(1));
  if (!centers.shape(0) || centers.shape(1) != chosen.size()) {
    throw nb::value_error("centres have the wrong shape");
  }
  const View prices = view_of(tolls, int(centers.shape(0)));
  auto labels = interruptibly(threads, [&](const Context& context) {
    return assign_cells(cells_of(points), chosen, {centers.data(), centers.size()}, prices, unit,
                        context);
  });
  return to_numpy(std::move(labels));
}

template <class T>
nb::object sum(Input<T, 2> points, Input<std::int32_t, 1> labels, Input<double, 1> weights,
               std::size_t count) {
  if (labels.size() != points.shape(0) || weights.size() != points.shape(0)) {
    throw nb::value_error("an array has the wrong length");
  }
  Vector sums = interruptibly(1, [&](const Context&) {
    return sum_cells(cells_of(points), labels.data(), weights.data(), count);
  });
  return to_numpy(std::move(sums), {count, points.shape(1) + 1});
}

// Double comes first, so that an array which has to be converted keeps its digits.
template <class... T>
void bind_for(nb::module_& module) {
  (module.def("arcsinh_columns", arcsinh<T>), ...);
  (module.def("assign_cells", assign<T>), ...);
  (module.def("sum_cells", sum<T>), ...);
}

}  // namespace

void bind_cells(nb::module_& module) { bind_for<double, float>(module); }

}  // namespace monge::bindings
