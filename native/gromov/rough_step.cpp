#include "gromov/rough_step.hpp"

#include <cmath>

#include "entropic/ascent.hpp"
#include "entropic/sinkhorn.hpp"

namespace monge {
namespace {

// Beyond these, the whole solver's stages and restarts pay for its check.
constexpr double kWorstResidual = 0.3;
constexpr std::int64_t kMostIterations = 100;
constexpr double kUsualIterations = 6;

void find_potentials(Problem problem, const Marginal& a, const Marginal& b, RoughStep& step,
                     const Context& context) {
  if (!problem.g.empty()) {
    Problem brief = problem;
    brief.max_iterations = kMostIterations;
    Ascent ascent(brief, a, b, context);
    ascent.set_epsilon(problem.epsilon, problem.tolerance / 2);
    ascent.foresee(kUsualIterations);
    Iterate last = ascent.iterate({problem.g.begin(), problem.g.end()});
    if (last.residual < kWorstResidual) last = ascent.climb(std::move(last), problem.tolerance);
    step = {std::move(last.f), std::move(last.next_g), {}, ascent.iterations()};
    if (last.residual <= problem.tolerance) return;
    problem.g = step.g;
  }
  Result result = solve_entropic(problem, context);
  step = {std::move(result.f), std::move(result.g), {}, step.iterations + result.iterations};
}

// f nearly scales each row to 1, so that no peak is needed, and is then corrected to do so.
template <class T>
void add_means(const Scores<T>& scores, const Gibbs& gibbs, View values, int channels,
               RoughStep& step, const Context& context) {
  const Geometry& geometry = gibbs.geometry;
  const GibbsKernels<T>& kernels = gibbs_kernels<T>();
  // A line for each channel, and one of ones for the sum itself.
  const std::size_t stride = round_up(geometry.columns, kPanel), count = channels + 1;
  Aligned<T> lines(stride * count, T(0));
  for (std::size_t j = 0; j < std::size_t(geometry.columns); ++j) {
    for (int k = 0; k < channels; ++k) lines[k * stride + j] = T(values[j * channels + k]);
    lines[channels * stride + j] = 1;
  }
  step.means.resize(std::size_t(geometry.rows) * channels);
  for_each_band(geometry, context, [&](Band band) {
    Aligned<T> products(count);
    Vector totals(kBandRows * count, 0.0);
    for_each_stretch(scores, band, geometry.columns, [&](const Stretch<T>& s) {
      const double level = -scores.shift[s.row] - gibbs.scale * step.f[s.row];
      kernels.raise(s.scores, s.width, T(level), T(-60));
      kernels.multiply(&lines[s.column], stride, int(count), s.scores, s.width, products.data());
      for (std::size_t k = 0; k < count; ++k)
        totals[(s.row - band.begin) * count + k] += products[k];
    });
    for (int i = band.begin; i < band.end; ++i) {
      const double* own = &totals[(i - band.begin) * count];
      if (!(own[channels] > 0)) continue;
      step.f[i] -= std::log2(own[channels]) / gibbs.scale;
      for (int k = 0; k < channels; ++k)
        step.means[std::size_t(i) * channels + k] = own[k] / own[channels];
    }
  });
}

}  // namespace

RoughStep take_rough_step(const Problem& problem, View values, int channels,
                          const Context& context) {
  const Marginal a(problem.a, 1, kInfinity, {}), b(problem.b, 1, kInfinity, {});
  RoughStep step;
  find_potentials(problem, a, b, step, context);
  const Vector bias = b.bias(step.g, problem.epsilon);
  const Gibbs gibbs{*problem.geometry, bias, scale_of(problem.epsilon), problem.tolerance / 2};
  with_scores(gibbs, [&](const auto& scores) {
    add_means(scores, gibbs, values, channels, step, context);
  });
  return step;
}

}  // namespace monge
