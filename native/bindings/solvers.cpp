#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "bindings/bindings.hpp"
#include "entropic/barycenter.hpp"
#include "entropic/sinkhorn.hpp"
#include "exact/line_distance.hpp"
#include "exact/tables/stack.hpp"
#include "exact/transport.hpp"
#include "support/sort.hpp"

namespace monge::bindings {
namespace {

using Weights = Input<double, 1>;
// The fields of Problem, in order.
using Task = std::tuple<const GeometryHandle*, Weights, Weights, std::optional<Weights>,
                        std::optional<Weights>, std::optional<double>, double, double, std::int64_t,
                        double, double, double, double, bool>;

Problem problem_of(const Task& task) {
  const auto& [handle, a, b, f, g, mass, tolerance, rounding, max_iterations, budget, epsilon,
               rho_a, rho_b, start_exact] = task;
  const int n = handle->geometry->rows, m = handle->geometry->columns;
  return {handle->geometry,
          view_of(a, n),
          view_of(b, m),
          f ? view_of(*f, n) : View{},
          g ? view_of(*g, m) : View{},
          mass,
          tolerance,
          rounding,
          max_iterations,
          budget,
          epsilon,
          rho_a,
          rho_b,
          start_exact};
}

// A problem that is a large part of all the work gets every thread. The rest get one each, the
// largest first.
template <class Solve>
auto solve_all(const std::vector<Task>& tasks, int threads, Solve solve) {
  std::vector<Problem> problems;
  for (const Task& task : tasks) problems.push_back(problem_of(task));
  return interruptibly(threads, [&](const Context& context) {
    const auto work = [&](std::size_t index) { return problems[index].geometry->work() + 1e4; };
    std::vector<std::size_t> order(problems.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::stable_sort(order, std::greater{}, work);
    double left = 0;
    for (const std::size_t index : order) left += work(index);
    std::vector<decltype(solve(problems[0], context))> results(problems.size());
    std::size_t done = 0;
    for (; done < order.size() && work(order[done]) > 0.6 * left; ++done) {
      results[order[done]] = solve(problems[order[done]], context);
      left -= work(order[done]);
    }
    context.parallel_for(order.size() - done, 20 * left, [&](std::size_t k) {
      results[order[done + k]] = solve(problems[order[done + k]], context.serial());
    });
    return results;
  });
}

nb::tuple describe(Result& result, nb::object plan) {
  return nb::make_tuple(result.status, to_numpy(std::move(result.f)), to_numpy(std::move(result.g)),
                        result.cost, result.value, result.marginal_error, result.iterations, plan);
}

nb::list exact(const std::vector<Task>& tasks, int threads) {
  nb::list answers;
  for (ExactResult& result : solve_all(tasks, threads, solve_exact)) {
    answers.append(describe(result, nb::make_tuple(to_numpy(std::move(result.plan.rows)),
                                                   to_numpy(std::move(result.plan.columns)),
                                                   to_numpy(std::move(result.plan.masses)))));
  }
  return answers;
}

nb::list entropic(const std::vector<Task>& tasks, int threads) {
  nb::list answers;
  for (Result& result : solve_all(tasks, threads, solve_entropic))
    answers.append(describe(result, nb::none()));
  return answers;
}

template <class T>
nb::tuple stack(Input<T, 3> costs, int threads) {
  const std::size_t count = costs.shape(0), size = costs.shape(1);
  if (costs.shape(2) != size) throw nb::value_error("an array has the wrong length");
  StackMatchings all = interruptibly(threads, [&](const Context& context) {
    return assign_stack(costs.data(), count, int(size), context);
  });
  return nb::make_tuple(to_numpy(std::move(all.columns), {count, size}),
                        to_numpy(std::move(all.f), {count, size}),
                        to_numpy(std::move(all.g), {count, size}),
                        to_numpy(std::move(all.mean_costs)), to_numpy(std::move(all.steps)));
}

std::optional<double> line(Weights x, Weights y, Weights a, Weights b, double total_a,
                           double total_b, double p) {
  const LinePoints from{{x.data(), x.size()}, view_of(a, int(x.size())), total_a},
      to{{y.data(), y.size()}, view_of(b, int(y.size())), total_b};
  return interruptibly(1, [&](const Context&) { return distance_on_line(from, to, p); });
}

nb::tuple barycenter(const GeometryHandle& handle, Input<double, 2> histograms,
                     Weights coefficients, double epsilon, double tolerance, double budget,
                     bool debias, std::int64_t max_iterations, int threads) {
  const std::size_t count = histograms.shape(0), bins = handle.geometry->rows;
  if (histograms.shape(1) != bins || (debias && handle.geometry->columns != int(bins))) {
    throw nb::value_error("an array has the wrong length");
  }
  BarycenterProblem problem{
      handle.geometry, {}, view_of(coefficients, int(count)), epsilon, tolerance, budget, debias,
      max_iterations};
  for (std::size_t k = 0; k < count; ++k)
    problem.histograms.emplace_back(histograms.data() + k * bins, bins);
  BarycenterResult result = interruptibly(
      threads, [&](const Context& context) { return histogram_barycenter(problem, context); });
  return nb::make_tuple(result.status, to_numpy(std::move(result.masses)), result.marginal_error,
                        result.iterations);
}

nb::object sort_rows(nb::ndarray<double, nb::ndim<2>, nb::c_contig, nb::device::cpu> rows) {
  const std::size_t count = rows.shape(0), length = rows.shape(1);
  Aligned<int> orders(rows.size());
  interruptibly(1, [&](const Context&) {
    Aligned<double> given(length);
    for (std::size_t start = 0; start < orders.size(); start += length) {
      double* row = rows.data() + start;
      std::copy_n(row, length, given.data());
      sort_order(given.data(), int(length), &orders[start]);
      for (std::size_t rank = 0; rank < length; ++rank) row[rank] = given[orders[start + rank]];
    }
  });
  return to_numpy(std::move(orders), {count, length});
}

}  // namespace

void bind_solvers(nb::module_& module) {
  module.def("sort_rows", sort_rows, nb::arg().noconvert());
  nb::enum_<Status>(module, "Status")
      .value("converged", Status::converged)
      .value("unfinished", Status::unfinished)
      .value("infeasible", Status::infeasible);
  module.def("solve_exact", exact);
  module.def("assign_stack", stack<double>);
  module.def("assign_stack", stack<float>);
  module.def("distance_on_line", line);
  module.def("solve_entropic", entropic);
  module.def("histogram_barycenter", barycenter);
}

}  // namespace monge::bindings
