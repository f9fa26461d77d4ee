// The entropic plan 2^(offsets[i] + bias[j] - scale * cost(i, j)), without forming it.
#include <cmath>

#include "bindings/bindings.hpp"
#include "entropic/sums/products.hpp"
#include "entropic/sums/truncated.hpp"
#include "support/recycling.hpp"

namespace monge::bindings {
namespace {

constexpr double kAccuracy = 1e-10;

Gibbs gibbs_of(const GeometryHandle& handle, const Input<double, 1>& bias, double scale) {
  return {*handle.geometry, view_of(bias, handle.geometry->columns), scale, kAccuracy};
}

nb::object log_sums(const GeometryHandle& handle, Input<double, 1> bias, double scale,
                    double accuracy, int threads) {
  Gibbs gibbs = gibbs_of(handle, bias, scale);
  gibbs.accuracy = accuracy;
  return to_numpy(
      interruptibly(threads, [&](const Context& context) { return log_row_sums(gibbs, context); }));
}

nb::tuple means(const GeometryHandle& handle, Input<double, 1> bias, double scale,
                Input<double, 2> values, int threads) {
  const Gibbs gibbs = gibbs_of(handle, bias, scale);
  if (values.shape(0) != bias.size()) throw nb::value_error("an array has the wrong length");
  RowMeans result = interruptibly(threads, [&](const Context& context) {
    return row_means(gibbs, {values.data(), values.size()}, int(values.shape(1)), context);
  });
  const std::size_t rows = handle.geometry->rows;
  return nb::make_tuple(to_numpy(std::move(result.means), {rows, values.shape(1)}),
                        to_numpy(std::move(result.log_sums)));
}

template <class T>
void dense(const GeometryHandle& handle, Input<double, 1> bias, double scale,
           Input<double, 1> offsets,
           nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu> plan, int threads) {
  const Gibbs gibbs = gibbs_of(handle, bias, scale);
  const View row_offsets = view_of(offsets, handle.geometry->rows);
  if (plan.size() != offsets.size() * bias.size())
    throw nb::value_error("the plan has the wrong size");
  interruptibly(threads, [&](const Context& context) {
    write_dense(gibbs, row_offsets, plan.data(), context);
  });
}

template <class T>
nb::object product(const GeometryHandle& handle, Input<double, 1> bias, double scale,
                   Input<double, 1> offsets, Input<T, 2> values, int threads) {
  const Gibbs gibbs = gibbs_of(handle, bias, scale);
  const View row_offsets = view_of(offsets, handle.geometry->rows);
  if (values.shape(0) != bias.size()) throw nb::value_error("an array has the wrong length");
  if (handle.geometry->listed()) throw nb::value_error("listed pairs have no blocks");
  Recycled<T> result(offsets.size() * values.shape(1));
  interruptibly(threads, [&](const Context& context) {
    write_product(gibbs, row_offsets, values.data(), int(values.shape(1)), result.data(), context);
  });
  return to_numpy(std::move(result), {offsets.size(), values.shape(1)});
}

double count(const GeometryHandle& handle, Input<double, 1> bias, double scale, double depth) {
  return Truncated::estimate_entries(gibbs_of(handle, bias, scale), depth);
}

nb::tuple sparse(const GeometryHandle& handle, Input<double, 1> bias, double scale,
                 Input<double, 1> offsets, double depth, int threads) {
  const Gibbs gibbs = gibbs_of(handle, bias, scale);
  const View row_offsets = view_of(offsets, handle.geometry->rows);
  std::vector<int> rows, columns;
  Vector masses;
  interruptibly(threads, [&](const Context& context) {
    const Truncated plan = *Truncated::build(gibbs, {depth}, kInfinity, context);
    for (int i = 0; i < plan.rows(); ++i) {
      const double factor = std::exp2(row_offsets[i] + plan.peaks[i]);
      if (factor == 0) continue;
      context.poll();
      rows.insert(rows.end(), plan[i].values.size(), i);
      columns.insert(columns.end(), plan[i].columns.begin(), plan[i].columns.end());
      for (const double value : plan[i].values) masses.push_back(factor * value);
    }
  });
  return nb::make_tuple(to_numpy(std::move(rows)), to_numpy(std::move(columns)),
                        to_numpy(std::move(masses)));
}

}  // namespace

void bind_gibbs(nb::module_& module) {
  using nb::arg;
  module.def("gibbs_log_sums", log_sums);
  module.def("gibbs_row_means", means);
  module.def("gibbs_dense", dense<double>, arg(), arg(), arg(), arg(), arg().noconvert(), arg());
  module.def("gibbs_dense", dense<float>, arg(), arg(), arg(), arg(), arg().noconvert(), arg());
  module.def("gibbs_product", product<double>);
  module.def("gibbs_product", product<float>);
  module.def("gibbs_count", count);
  module.def("gibbs_sparse", sparse);
}

}  // namespace monge::bindings
