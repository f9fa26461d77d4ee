#include "gromov/rough_step.hpp"

#include "entropic/ascent.hpp"
#include "entropic/sinkhorn.hpp"

namespace monge {
namespace {

// Beyond these, the whole solver's stages and restarts pay for its check.
constexpr double kWorstResidual = 0.3;
constexpr std::int64_t kMostIterations = 100;
constexpr double kUsualIterations = 6;

}  // namespace

RoughStep take_rough_step(const Problem& problem, View values, int channels,
                          const Context& context) {
  const Marginal a(problem.a, 1, kInfinity, {}), b(problem.b, 1, kInfinity, {});
  Problem brief = problem;
  brief.max_iterations = kMostIterations;
  Ascent ascent(brief, a, b, context);
  ascent.set_epsilon(problem.epsilon, problem.tolerance / 2);
  RoughStep step;
  bool settled = false;
  if (!problem.g.empty()) {
    ascent.foresee(kUsualIterations);
    Iterate last = ascent.iterate({problem.g.begin(), problem.g.end()});
    if (last.residual < kWorstResidual) last = ascent.climb(std::move(last), problem.tolerance);
    step.g = std::move(last.next_g), settled = last.residual <= problem.tolerance;
  }
  if (!settled) {
    Problem whole = problem;
    whole.g = step.g;
    step.g = solve_entropic(whole, context).g;
  }
  RowMeans rows = ascent.row_means(step.g, values, channels);
  const double scale = scale_of(problem.epsilon);
  step.f = tabulate(rows.log_sums.size(), [&](std::size_t i) { return -rows.log_sums[i] / scale; });
  step.means = std::move(rows.means);
  return step;
}

}  // namespace monge
