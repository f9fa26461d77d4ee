#include <algorithm>

#include "bindings/bindings.hpp"
#include "clouds/box_tree.hpp"
#include "clouds/smooth_field.hpp"
#include "kernels/field.hpp"

namespace monge::bindings {
namespace {

void check_columns(const Input<float, 2>& points) {
  if (points.shape(1) != BoxTree::kDim) throw nb::value_error("points have the wrong shape");
}

View triples(const Input<double, 2>& array, std::size_t count) {
  if (array.shape(0) != count || array.shape(1) != 3) {
    throw nb::value_error("an array has the wrong shape");
  }
  return {array.data(), array.size()};
}

void make_tree(BoxTree* tree, Input<float, 2> points) {
  check_columns(points);
  if (!points.size()) throw nb::value_error("there are no points");
  const nb::gil_scoped_release released;
  new (tree) BoxTree({points.data(), points.size()});
}

nb::object nearest(const BoxTree& tree, Input<float, 2> queries) {
  check_columns(queries);
  std::vector<std::int64_t> rows(queries.shape(0));
  {
    const nb::gil_scoped_release released;
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = tree.nearest(&queries(i, 0));
  }
  return to_numpy(std::move(rows));
}

nb::object relax(Input<float, 2> basis, Input<std::int64_t, 1> points, Input<double, 2> offsets,
                 Input<double, 2> normals, Input<double, 1> weights, double sliding,
                 Input<double, 1> penalties, Input<double, 2> strain, int steps) {
  const std::size_t count = points.size(), width = penalties.size();
  const Basis used{basis.data(), basis.shape(0), width, basis.shape(1)};
  const Matches matches{{points.data(), count},
                        triples(offsets, count),
                        triples(normals, count),
                        view_of(weights, int(count)),
                        sliding};
  if (width > used.stride || width % kFieldPadding) {
    throw nb::value_error("the number of functions does not suit the basis");
  }
  const auto is_outside = [&](std::int64_t point) { return std::size_t(point) >= used.n_points; };
  if (std::ranges::any_of(matches.points, is_outside)) {
    throw nb::value_error("an index lies outside the points");
  }
  const View strains = triples(strain, width);
  Vector change = interruptibly(1, [&](const Context&) {
    return relax_field(used, matches, {penalties.data(), width}, strains, steps);
  });
  return to_numpy(std::move(change), {width, 3});
}

}  // namespace

void bind_surfaces(nb::module_& module) {
  nb::class_<BoxTree>(module, "BoxTree").def("__init__", make_tree).def("nearest", nearest);
  module.def("relax_field", relax);
}

}  // namespace monge::bindings
