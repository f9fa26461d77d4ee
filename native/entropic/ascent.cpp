#include "entropic/ascent.hpp"

#include <cmath>

#include "entropic/nearby/nearby.hpp"
#include "entropic/newton.hpp"

namespace monge {
namespace {

// Each direction's pass may store its matrix, and a Newton step the plan.
constexpr double kPassShare = 0.4, kNewtonShare = 0.2;
// Iterations in a row without progress before giving up.
constexpr int kPatience = 200;
constexpr double kIterationsBeforeNewton = 30, kNewtonWorkPerEntry = 1500, kFirstDamping = 1e-3;
// As a share of the last Newton step's work.
constexpr double kWorkBetweenNewtonSteps = 0.2;
// An iteration that costs this much for each point is worth a Newton step after very few.
constexpr double kCostlyIteration = 1e4, kCostlyIterationsBeforeNewton = 3;
// While iterations gain more than this, a listed plan would soon be out of date.
constexpr double kCrawlingRate = 0.8;
constexpr double kSampledDepth = 15;   // in bits
constexpr double kSampleEnough = 1e6;  // entries, besides some for each point

double listing(const Geometry& geometry, double entries) {
  return std::min(geometry.work(), listing_work(geometry, entries));
}

// The first steps gain the most, so the rest are taken to be slower than the last.
double iterations_left(double rate, double residual, double tolerance) {
  if (!(rate < 1)) return kInfinity;
  return std::ceil(2.5 * std::log(tolerance / residual) / std::log(rate));
}

}  // namespace

Ascent::Ascent(const Problem& problem, const Marginal& a, const Marginal& b, const Context& context)
    : problem_(problem),
      a_(a),
      b_(b),
      context_(context),
      by_row_(problem.geometry, kPassShare * problem.memory_budget, context),
      by_column_(problem.geometry->transposed(), kPassShare * problem.memory_budget, context),
      anderson_(b.shares),
      // Truncating by rows could starve a light column, and in partial transport no row's total
      // is known before all their sums are.
      one_pass_(!problem.mass &&
                std::ranges::min(b.shares) > 1e-3 * total(b.shares) / double(b.shares.size())) {}

void Ascent::set_epsilon(double epsilon, double accuracy) {
  epsilon_ = epsilon;
  accuracy_ = accuracy;
  by_row_.reset(epsilon, accuracy);
  by_column_.reset(epsilon, accuracy);
  context_.poll();
}

void Ascent::foresee(double iterations) {
  by_row_.foresee(iterations);
  by_column_.foresee(passes_per_iteration_ == 2 ? iterations : 1);
}

Vector Ascent::softmin(const Marginal& own, Vector values) const {
  const double factor = -1 / scale_of(epsilon_);
  for (double& value : values) value *= factor;
  if (own.stranded(values)) throw Stranded{};
  return values;
}

// The sums that came with the rows serve unless one is so small that it has lost its digits.
Vector Ascent::column_log_sums(Vector columns, View f, View g) {
  bool usable = !columns.empty();
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j] /= b_.shares[j];
    usable &= columns[j] > 1e-20 && columns[j] < 1e20;
  }
  passes_per_iteration_ = usable ? 1 : 2;
  if (!usable) return by_column_.log_row_sums(a_.bias(f, epsilon_));
  take_logarithms(columns);
  const double scale = scale_of(epsilon_);
  for (std::size_t j = 0; j < columns.size(); ++j) columns[j] -= scale * g[j];
  return columns;
}

Iterate Ascent::iterate(Vector g) {
  ++iterations_;
  spent_ += iteration_work();
  context_.poll();
  Iterate it;
  it.g = std::move(g);
  if (!a_.soft() && !b_.soft()) {
    // A constant makes no difference, so nothing else would stop it from growing and eating digits.
    const double level = inner(b_.shares, it.g) / total(b_.shares);
    for (double& value : it.g) value -= level;
  }
  const Vector bias = b_.bias(it.g, epsilon_);
  const RowRule rule{a_.shares, epsilon_ / (a_.rho + epsilon_)};
  Sweep sweep = by_row_.sweep(bias, one_pass_ ? &rule : nullptr);
  const Vector row_softmin = softmin(a_, std::move(sweep.log_row_sums));
  it.f = a_.respond(row_softmin, epsilon_);
  const Vector column_softmin = softmin(b_, column_log_sums(std::move(sweep.columns), it.f, it.g));
  it.next_g = b_.respond(column_softmin, epsilon_);

  const auto marginal = [&](const Marginal& side, View potential, View softmin) {
    return side.soft() || side.mass ? side.actual(potential, softmin, epsilon_) : side.shares;
  };
  it.rows = marginal(a_, it.f, row_softmin);
  it.columns = b_.actual(it.g, column_softmin, epsilon_);
  const Vector next_columns = marginal(b_, it.next_g, column_softmin);
  it.required_columns = b_.mass ? next_columns : b_.required(it.g, it.columns, epsilon_);
  const double mass = total(it.rows);
  it.residual = relative_error(distance(it.columns, it.required_columns), mass);

  context_.poll();
  Vector f = it.f;
  if (a_.soft() || b_.soft()) {
    // Moving the potentials apart leaves the plan alone, and is what the iteration does slowest.
    it.shift =
        (a_.log_required_total(f) - b_.log_required_total(it.next_g)) / (1 / a_.rho + 1 / b_.rho);
    for (double& value : f) value += it.shift;
    for (double& value : it.next_g) value -= it.shift;
  }
  const double row_term = a_.dual(f, it.rows), column_term = b_.dual(it.next_g, next_columns);
  it.dual = row_term + column_term - epsilon_ * total(next_columns);
  it.dual_rounding = 2e-15 * (absolute_inner(it.rows, f) + absolute_inner(next_columns, it.next_g) +
                              std::abs(row_term) + std::abs(column_term) + epsilon_ * mass);
  return it;
}

// Near the top, the dual's gains sink below the errors of the passes, and the residual decides.
bool Ascent::improves(const Iterate& trial, const Iterate& current) const {
  const double noise = current.dual_rounding + 0.1 * accuracy_ * epsilon_ * total(current.rows);
  const double gain = trial.dual - current.dual;
  if (gain > noise + trial.dual_rounding) return true;
  return gain > -noise && trial.dual_rounding < 4 * current.dual_rounding &&
         trial.residual < 2 * current.residual;
}

double Ascent::iteration_work() const {
  return passes_per_iteration_ * by_row_.work() +
         300.0 * double(a_.shares.size() + b_.shares.size());
}

Iterate Ascent::climb(Iterate current, double tolerance, double allowance) {
  const double limit = spent_ + allowance;
  anderson_.forget();
  damping_ = kFirstDamping;
  double best_residual = current.residual, best_dual = current.dual;
  int idle = 0, since_newton = 0;
  std::optional<double> newton_due;
  double rate = 0;  // of the last residual to the one before
  while (!(current.residual <= tolerance) && !exhausted() && idle < kPatience && spent_ < limit) {
    const double before = current.residual;
    const bool costly = iteration_work() > kCostlyIteration * double(a_.shares.size());
    if (!newton_due && rate > kCrawlingRate &&
        since_newton >= (costly ? kCostlyIterationsBeforeNewton : kIterationsBeforeNewton)) {
      // Wait until the iterations have cost about as much as a Newton step would.
      const Vector bias = b_.bias(current.g, epsilon_);
      newton_due = plan_newton_step(bias, 20).work / iteration_work();
    }
    if (newton_due && since_newton >= *newton_due) {
      newton_due = std::max(
          2.0, kWorkBetweenNewtonSteps * take_newton_steps(current, tolerance) / iteration_work());
      since_newton = 0;
      anderson_.forget();
    } else {
      Iterate trial = iterate(anderson_.extrapolate(current.g, current.next_g, context_));
      if (!anderson_.extrapolated() || improves(trial, current) || trial.residual <= tolerance) {
        current = std::move(trial);
      } else {
        anderson_.forget();
      }
      ++since_newton;
    }
    rate = current.residual / before;
    foresee(iterations_left(rate, current.residual, tolerance));
    ++idle;
    if (current.residual < 0.99 * best_residual) best_residual = current.residual, idle = 0;
    const double noise = 10 * current.dual_rounding + accuracy_ * epsilon_ * total(current.rows);
    if (current.dual > best_dual + noise) best_dual = current.dual, idle = 0;
  }
  return current;
}

// The step only has to point the right way, so a sample stands in for a large plan.
Ascent::NewtonPlan Ascent::plan_newton_step(View bias, double depth) const {
  const Gibbs gibbs{*problem_.geometry, bias, scale_of(epsilon_), 1e-3};
  double room = kNewtonShare * problem_.memory_budget / kBytesPerEntry;
  if (!gibbs.geometry.listed()) room = std::min(room, kSampleEnough);
  room += 16.0 * double(a_.shares.size() + b_.shares.size());
  Cut cut{depth};
  double entries = Truncated::estimate_entries(gibbs, depth);
  if (entries > room && !gibbs.geometry.listed()) {
    cut = {std::min(depth, kSampledDepth), room / gibbs.geometry.rows};
    entries = Truncated::estimate_entries(gibbs, cut.depth);
  }
  const double listing_work = 2 * listing(gibbs.geometry, entries);
  return {cut, room, listing_work, listing_work + kNewtonWorkPerEntry * std::min(entries, room)};
}

// One listing of the plan serves for as long as each step gains much.
double Ascent::take_newton_steps(Iterate& current, double tolerance) {
  const double scale = scale_of(epsilon_);
  const Vector bias = b_.bias(current.g, epsilon_);
  const NewtonPlan planned = plan_newton_step(bias, 7 - std::log2(tolerance));
  auto plan = Truncated::build({*problem_.geometry, bias, scale, 1e-3}, planned.cut,
                               1.5 * planned.room, context_);
  if (!plan) return kInfinity;
  spent_ += planned.listing_work;
  const bool sampled = planned.cut.row_length < kInfinity;
  for (;;) {
    const NewtonStep step = newton_step(*plan, sampled, {a_, current.f, current.rows, current.rows},
                                        {b_, current.g, current.columns, current.required_columns},
                                        epsilon_, damping_, context_);
    spent_ += step.work;
    const double before = current.residual;
    const bool full = search_along(step.change, current) == 1;
    damping_ = std::clamp(damping_ * (full ? 0.2 : 4), 1e-14, 1.0);
    if (!full || current.residual > before / 2 || current.residual <= tolerance || exhausted())
      return step.work + planned.listing_work;
    plan->tilt(step.change, scale, context_);
  }
}

// Returns the share of the change that was taken.
double Ascent::search_along(View change, Iterate& current) {
  for (double length = 1; length > 0.01 && !exhausted(); length /= 4) {
    Vector g = current.g;
    for (std::size_t j = 0; j < g.size(); ++j) g[j] += length * change[j];
    Iterate trial = iterate(std::move(g));
    if (improves(trial, current)) {
      current = std::move(trial);
      return length;
    }
  }
  return 0;
}

// Averaging a potential with its response converges in a few steps, whatever epsilon is.
Vector Ascent::climb_symmetric(double tolerance) {
  Vector f(a_.shares.size(), 0.0);
  for (int step = 0; step < 60 && !exhausted(); ++step) {
    ++iterations_;
    const Vector minima = softmin(a_, by_row_.log_row_sums(a_.bias(f, epsilon_)));
    const Vector rows = a_.actual(f, minima, epsilon_);
    if (relative_error(2 * distance(rows, a_.required(f, rows, epsilon_)), total(rows)) <=
        tolerance)
      break;
    const Vector response = a_.respond(minima, epsilon_);
    // The first step settles the common level, which a half step does exactly.
    const double share = step == 0 ? 0.5 : 0.6;
    // No residual would show a massless point lagging behind, and it disturbs no other.
    for (std::size_t i = 0; i < f.size(); ++i) {
      f[i] += (a_.shares[i] > 0 ? share : 1) * (response[i] - f[i]);
    }
  }
  return f;
}

}  // namespace monge
