// The rough steps of an entropic Gromov–Wasserstein solve. Costs are in units of epsilon.
#include <nanobind/stl/optional.h>

#include "bindings/bindings.hpp"
#include "gromov/rough_step.hpp"

namespace monge::bindings {
namespace {

constexpr std::int64_t kMostIterations = 10'000;

nb::tuple rough_step(const GeometryHandle& handle, Input<double, 1> a, Input<double, 1> b,
                     std::optional<Input<double, 1>> g, Input<double, 2> values, double tolerance,
                     double budget, int threads) {
  const GeometryPtr geometry = handle.geometry;
  const int n = geometry->rows, m = geometry->columns;
  if (values.shape(0) != std::size_t(m)) throw nb::value_error("an array has the wrong length");
  Problem problem{};
  problem.geometry = geometry, problem.a = view_of(a, n), problem.b = view_of(b, m);
  if (g) problem.g = view_of(*g, m);
  problem.tolerance = tolerance, problem.mass_rounding = 1e-12;
  problem.max_iterations = kMostIterations, problem.memory_budget = budget;
  problem.epsilon = 1, problem.rho_a = problem.rho_b = kInfinity;
  RoughStep step = interruptibly(threads, [&](const Context& context) {
    return take_rough_step(problem, {values.data(), values.size()}, int(values.shape(1)), context);
  });
  return nb::make_tuple(to_numpy(std::move(step.f)), to_numpy(std::move(step.g)),
                        to_numpy(std::move(step.means), {std::size_t(n), values.shape(1)}));
}

}  // namespace

void bind_gromov(nb::module_& module) {
  using nb::arg;
  module.def("rough_step", rough_step, arg(), arg(), arg(), arg().none(), arg(), arg(), arg(),
             arg());
}

}  // namespace monge::bindings
