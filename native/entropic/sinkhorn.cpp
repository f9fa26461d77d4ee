#include "entropic/sinkhorn.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "entropic/ascent.hpp"
#include "entropic/coarse.hpp"
#include "entropic/nearby/nearby.hpp"
#include "exact/transport.hpp"
#include "geometry/repeats.hpp"
#include "geometry/spatial_order.hpp"
#include "support/compensated.hpp"
#include "support/sample.hpp"

namespace monge {
namespace {

constexpr double kStageTolerance = 0.03;
constexpr double kExactWorkPerPoint = 6e4;
// Of the errors that are too fine for the clusters, a plain step leaves up to a third.
constexpr double kOverRelaxation = 1.2;
constexpr int kThinning = 8, kFewestToSort = 8000;

bool outnumbers(int many, int few) { return many >= 1000 && many / 16 >= few; }

Problem transposed(const Problem& problem) {
  Problem turned = problem;
  turned.geometry = problem.geometry->transposed();
  std::swap(turned.a, turned.b), std::swap(turned.f, turned.g),
      std::swap(turned.rho_a, turned.rho_b);
  return turned;
}

double spread(View values) { return std::ranges::max(values) - std::ranges::min(values); }

class Sinkhorn {
 public:
  Sinkhorn(const Problem& problem, const Context& context)
      : problem_(problem),
        context_(context),
        total_a_(accurate_sum(problem.a)),
        total_b_(accurate_sum(problem.b)),
        unit_(problem.mass.value_or(total_a_)),
        a_(problem.a, unit_, problem.rho_a, problem.mass),
        b_(problem.b, unit_, problem.rho_b, problem.mass),
        ascent_(problem, a_, b_, context),
        coarse_(problem, b_, context) {}

  Result solve() {
    double accuracy = problem_.tolerance / 4, aim = 0.7 * problem_.tolerance;
    if (is_symmetric()) {
      ascent_.set_epsilon(problem_.epsilon, accuracy);
      ascent_.reserve(1);
      const Vector f = ascent_.climb_symmetric(aim);
      Result result = audit(f, f);
      if (result.status == Status::converged) return result;
      const bool cut_short = ascent_.exhausted();
      ascent_.reserve(0);
      if (cut_short) return audit(ascent_.iterate(f));
    }
    Iterate current = finish(correct(approach(accuracy), aim), aim);
    for (int attempt = 0;; ++attempt) {
      Result result = audit(current);
      if (result.status == Status::converged || ascent_.exhausted() || attempt == 3) return result;
      // Single precision or truncation hid some error.
      accuracy /= 1000;
      aim *= 0.7;
      ascent_.set_epsilon(problem_.epsilon, accuracy);
      current = ascent_.climb(ascent_.iterate(std::move(current.g)), aim);
    }
  }

 private:
  bool is_balanced() const { return !a_.soft() && !b_.soft() && !problem_.mass; }

  bool is_symmetric() const {
    return !problem_.mass && problem_.rho_a == problem_.rho_b &&
           std::ranges::equal(problem_.a, problem_.b) && problem_.geometry->symmetric();
  }

  // The first iterate at the final epsilon: from the caller's potentials if they are any good, and
  // otherwise by lowering epsilon in stages.
  Iterate approach(double accuracy) {
    std::optional<Start> exact;
    if (problem_.start_exact) exact = exact_start();
    if (!problem_.f.empty() || !problem_.g.empty()) {
      ascent_.set_epsilon(problem_.epsilon, accuracy);
      Iterate warm = ascent_.iterate(given_potentials());
      const bool precise = warm.dual_rounding < 1e-3 * problem_.tolerance * problem_.epsilon;
      if (ascent_.exhausted() || (precise && warm.residual < 0.3)) return warm;
    }
    auto [g, epsilon] = exact ? std::move(*exact) : cold_start();
    const double rough = std::max(problem_.tolerance, kStageTolerance);
    for (int stage = stage_count(epsilon, problem_.epsilon); stage > 0; --stage) {
      // A small budget is shared out, so that the last iterations are at the final epsilon.
      const std::int64_t left = problem_.max_iterations - ascent_.iterations();
      if (left <= stage) continue;
      ascent_.reserve(left - std::max<std::int64_t>(left / (stage + 2), 1));
      ascent_.set_epsilon(problem_.epsilon * std::pow(kStageRatio, stage), rough / 20);
      g = ascent_.climb(ascent_.iterate(std::move(g)), rough).next_g;
    }
    ascent_.reserve(0);
    ascent_.set_epsilon(problem_.epsilon, accuracy);
    return ascent_.iterate(std::move(g));
  }

  // Iterations with a correction from the clusters, for as long as each gains much.
  Iterate correct(Iterate current, double aim) {
    while (current.residual > aim && !ascent_.exhausted()) {
      const double enough = std::max(current.residual / 20, aim / 4);
      std::optional<Vector> g = coarse_.correction(current.columns, enough);
      if (!g) break;
      for (std::size_t j = 0; j < g->size(); ++j) {
        (*g)[j] += std::lerp(current.g[j], current.next_g[j], kOverRelaxation);
      }
      Iterate trial = ascent_.iterate(std::move(*g));
      const bool gained = trial.residual < 0.75 * current.residual;
      if (trial.residual < current.residual) current = std::move(trial);
      if (!gained) break;
    }
    return current;
  }

  // Far clusters and long tails leave a little mass that must cross a wide gap, and the iteration
  // crawls. The exact potentials know that gap, and are tried once it has cost more than they do.
  Iterate finish(Iterate current, double aim) {
    const Geometry& geometry = *problem_.geometry;
    if (a_.soft() || b_.soft()) return ascent_.climb(std::move(current), aim);
    const double exact_work =
        20 * geometry.work() + kExactWorkPerPoint * (geometry.rows + geometry.columns);
    current = ascent_.climb(std::move(current), aim, exact_work);
    if (current.residual > aim && !ascent_.exhausted()) {
      Iterate other = ascent_.climb(ascent_.iterate(exact_start().g), aim, exact_work / 4);
      if (other.dual > current.dual || other.residual <= aim) current = std::move(other);
    }
    return ascent_.climb(std::move(current), aim);
  }

  // With barred pairs, this also settles whether there is a plan at all.
  Start exact_start() const {
    Problem exact = problem_;
    exact.f = exact.g = {};
    exact.max_iterations = std::numeric_limits<std::int64_t>::max();
    ExactResult result = solve_exact(exact, context_);
    if (result.status == Status::infeasible) throw Stranded{};
    const double epsilon = spread(result.g) / 8;
    return {std::move(result.g), epsilon};
  }

  // A few columns have much the same potentials against a sample of the many rows.
  std::optional<Start> sampled_start() const {
    const Geometry& geometry = *problem_.geometry;
    if (!outnumbers(geometry.rows / kThinning, geometry.columns) || geometry.listed() ||
        geometry.grid())
      return std::nullopt;
    const Sample sample = sample_by_mass(problem_.a, geometry.rows / kThinning);
    std::vector<int> columns(geometry.columns);
    std::iota(columns.begin(), columns.end(), 0);
    const Vector a = tabulate(sample.counts.size(), [&](std::size_t k) {
      return total_a_ * sample.counts[k] / (geometry.rows / kThinning);
    });
    Problem thin = problem_;
    thin.geometry = geometry.subset(sample.indices, columns);
    thin.a = a, thin.f = thin.g = {};
    thin.tolerance = std::max(problem_.tolerance, 1e-3), thin.max_iterations = 1000;
    Result result = solve_entropic(thin, context_);
    if (result.status != Status::converged) return std::nullopt;
    return Start{std::move(result.g), problem_.epsilon};
  }

  Start cold_start() {
    const double easy = std::min({easy_epsilon(*problem_.geometry), a_.rho, b_.rho});
    std::optional<Start> coarse = sampled_start();
    if (!coarse) coarse = coarse_.start(easy);
    return coarse ? std::move(*coarse) : Start{Vector(problem_.b.size(), 0.0), easy};
  }

  Vector given_potentials() const {
    if (!problem_.g.empty()) return {problem_.g.begin(), problem_.g.end()};
    const Vector bias = a_.bias(problem_.f, problem_.epsilon);
    return respond_to(*problem_.geometry->transposed(), bias, b_, problem_.epsilon, context_);
  }

  // Acceleration may leave the potential of a light column anywhere, unlike its response to f.
  Result audit(const Iterate& last) const {
    return audit(last.f, tabulate(last.g.size(),
                                  [&](std::size_t j) { return last.next_g[j] + last.shift; }));
  }

  // At an epsilon so large that the dual value drowns in its own rounding, the plan is all but a
  // multiple of the independent one, whose value has no such rounding.
  void mend_flat_value(Result& result, double moved) const {
    const double epsilon = problem_.epsilon;
    if (!(epsilon * moved > 3e7 * std::abs(result.cost))) return;
    // A plan between equal clouds costs nothing at a small epsilon too, and is spared this pass.
    if (easy_epsilon(*problem_.geometry) > epsilon) return;
    const Vector offsets = tabulate(
        a_.shares.size(), [&](std::size_t i) { return a_.log_weights[i] - std::log2(total_a_); });
    const double faint = scale_of(1e20 * epsilon);
    const PlanSummary independent =
        summarize({*problem_.geometry, b_.log_weights, faint, 0}, offsets, 0, context_);
    // Barred pairs keep a plan from being independent, even where all the others cost nothing.
    if (!(total(independent.rows) > total_b_ * (1 - 1e-13))) return;
    const double mean_cost = independent.cost / total_b_;
    if (!(std::abs(mean_cost - result.cost / moved) < 1e-14 * epsilon)) return;
    result.value = independent_value(mean_cost);
  }

  // The objective at the best multiple of a⊗b that the marginals allow.
  double independent_value(double mean_cost) const {
    const double epsilon = problem_.epsilon, log_a = std::log(total_a_), log_b = std::log(total_b_);
    const double log_multiple =
        problem_.mass ? std::log(*problem_.mass / total_a_ / total_b_)
        : !a_.soft()  ? -log_b
        : !b_.soft() ? -log_a
                     : -(mean_cost + a_.rho * log_b + b_.rho * log_a) / (epsilon + a_.rho + b_.rho);
    // KL(e^t | 1)
    const auto entropy = [](double t) { return t * std::exp(t) - std::expm1(t); };
    const double multiple = std::exp(log_multiple);
    double value =
        total_a_ * (total_b_ * multiple * mean_cost + total_b_ * entropy(log_multiple) * epsilon);
    if (a_.soft()) value += a_.rho * total_a_ * entropy(log_multiple + log_b);
    if (b_.soft()) value += b_.rho * total_b_ * entropy(log_multiple + log_a);
    return value;
  }

  Result audit(Vector f, Vector g) const {
    const double epsilon = problem_.epsilon, log_unit = std::log2(unit_);
    Vector offsets = a_.bias(f, epsilon);
    for (double& offset : offsets) offset -= log_unit;
    const Vector bias = b_.bias(g, epsilon);
    const PlanSummary plan = summarize(
        {*problem_.geometry, bias, scale_of(epsilon), std::min(1e-9, problem_.tolerance / 100)},
        offsets, std::min(1e-6, problem_.tolerance / 50), context_);
    const Vector rows = a_.required(f, plan.rows, epsilon),
                 columns = b_.required(g, plan.columns, epsilon);
    const double mass = total(plan.rows);
    Result result;
    result.iterations = ascent_.iterations();
    result.marginal_error =
        relative_error(distance(plan.rows, rows) + distance(plan.columns, columns), mass) +
        2.01 * plan.uncertainty;
    if (problem_.mass)
      result.marginal_error += std::abs(total(rows) - 1) + std::abs(total(columns) - 1);
    result.cost =
        unit_ * (problem_.geometry->never_negative() ? std::max(plan.cost, 0.0) : plan.cost);
    // The dual value, whose error is of second order in that of the marginals.
    // Where all mass must move, the best constant for the potentials leaves less error still.
    const double counted = is_balanced() && mass > 0 ? 1 + std::log(mass) : mass;
    result.value = unit_ * (a_.dual(f, rows) + b_.dual(g, columns) +
                            epsilon * (total_a_ / unit_ * total_b_ - counted));
    mend_flat_value(result, unit_ * mass);
    if (result.marginal_error <= problem_.tolerance) result.status = Status::converged;
    result.f = std::move(f);
    result.g = std::move(g);
    return result;
  }

  const Problem& problem_;
  const Context& context_;
  const double total_a_, total_b_, unit_;
  const Marginal a_, b_;
  Ascent ascent_;
  CoarseProblem coarse_;
};

// Passes over near pairs then need no sorting of their own, and read memory in order.
Result solve_in_spatial_order(const Problem& problem, const Context& context) {
  const Geometry& geometry = *problem.geometry;
  const std::vector<int> rows = spatial_order(*geometry.row_points(), context),
                         columns = spatial_order(*geometry.column_points(), context);
  const Vector a = gather(problem.a, rows), b = gather(problem.b, columns);
  const Vector f = problem.f.empty() ? Vector() : gather(problem.f, rows),
               g = problem.g.empty() ? Vector() : gather(problem.g, columns);
  Problem sorted = problem;
  sorted.geometry = geometry.subset(rows, columns);
  sorted.a = a, sorted.b = b, sorted.f = f, sorted.g = g;
  Result result = Sinkhorn(sorted, context).solve();
  const auto restore = [](Vector& potentials, std::span<const int> order) {
    const Vector in_order = potentials;
    for (std::size_t k = 0; k < order.size(); ++k) potentials[order[k]] = in_order[k];
  };
  restore(result.f, rows), restore(result.g, columns);
  return result;
}

}  // namespace

// From a large gain or loss when two rows swap their columns. Constants of a row or of a column,
// which change no plan, cancel in it.
double easy_epsilon(const Geometry& geometry) {
  std::minstd_rand random;
  Vector gains;
  for (int sample = 0; sample < 48; ++sample) {
    const int i = random() % geometry.rows, k = random() % geometry.rows;
    const int j = random() % geometry.columns, l = random() % geometry.columns;
    const double gain = std::abs((geometry.cost(i, j) - geometry.cost(i, l)) -
                                 (geometry.cost(k, j) - geometry.cost(k, l)));
    if (gain > 0 && gain < kInfinity) gains.push_back(gain);
  }
  if (gains.empty()) return 0;
  std::ranges::nth_element(gains, gains.begin() + gains.size() * 9 / 10);
  return 0.03 * gains[gains.size() * 9 / 10];
}

Vector respond_to(const Geometry& geometry, View bias, const Marginal& side, double epsilon,
                  const Context& context) {
  Vector softmin = log_row_sums({geometry, bias, scale_of(epsilon), 1e-5}, context);
  for (double& value : softmin) value /= -scale_of(epsilon);
  return side.respond(softmin, epsilon);
}

int stage_count(double easy, double epsilon) {
  return easy > epsilon ? int((std::log(easy) - std::log(epsilon)) / std::log(kStageRatio) + 1e-9)
                        : 0;
}

Result solve_entropic(const Problem& problem, const Context& context) {
  if (const std::optional<Merged> merged = Merged::of(problem)) {
    Result result = solve_entropic(merged->problem(), context);
    merged->spread_potentials(result);
    return result;
  }
  // The columns' potentials are the unknowns of acceleration and of Newton's steps.
  if (outnumbers(problem.geometry->columns, problem.geometry->rows)) {
    Result result = solve_entropic(transposed(problem), context);
    std::swap(result.f, result.g);
    return result;
  }
  const Geometry& geometry = *problem.geometry;
  if (std::min(geometry.rows, geometry.columns) >= kFewestToSort && !geometry.grid() &&
      listing_work(geometry, 0) < kInfinity) {
    return solve_in_spatial_order(problem, context);
  }
  try {
    return Sinkhorn(problem, context).solve();
  } catch (const Stranded&) {
    return {Status::infeasible, Vector(problem.a.size()), Vector(problem.b.size())};
  }
}

}  // namespace monge
