// Maximising the entropic dual at one epsilon.
#pragma once

#include "entropic/anderson.hpp"
#include "entropic/marginal.hpp"
#include "entropic/sums/pass.hpp"
#include "support/problem.hpp"

namespace monge {

struct Stranded {};  // thrown when a point that must send or take mass has no partner

// One Sinkhorn iteration from the column potentials g.
struct Iterate {
  Vector g, f, next_g;
  Vector rows, columns, required_columns;  // marginals of the plan of (f, g)
  double residual;                         // of the columns; the rows are right
  double dual;                             // at (f, next_g), less a constant
  double dual_rounding;
  double shift = 0;  // what was taken off next_g beyond its response to f
};

// Sinkhorn iterations under Anderson acceleration, which stands only where it raises the dual.
// Where that crawls, as it does once the plan has nearly split into pieces, Newton steps join in.
class Ascent {
 public:
  Ascent(const Problem& problem, const Marginal& a, const Marginal& b, const Context& context);

  // `accuracy` is the relative error allowed in the passes.
  void set_epsilon(double epsilon, double accuracy);
  // Lets the passes judge whether storing their matrices will pay.
  void foresee(double iterations);
  Iterate iterate(Vector g);
  // Ends at the tolerance, at the problem's limit on iterations, when nothing is gained, or after
  // `allowance` operations.
  Iterate climb(Iterate start, double tolerance, double allowance = kInfinity);
  // Of values[columns][channels] under each row's entries, to the accuracy of the passes.
  RowMeans row_means(View g, View values, int channels) const {
    return by_row_.row_means(b_.bias(g, epsilon_), values, channels);
  }
  // For a problem that is its own transpose: the potential of both sides.
  Vector climb_symmetric(double tolerance);

  std::int64_t iterations() const { return iterations_; }
  // Keeps back this many of the iterations that the problem allows.
  void reserve(std::int64_t iterations) { reserved_ = iterations; }
  bool exhausted() const { return iterations_ >= problem_.max_iterations - reserved_; }

 private:
  struct NewtonPlan {
    Cut cut;
    double room;                // in entries
    double listing_work, work;  // the latter in all
  };

  Vector softmin(const Marginal& own, Vector log_sums) const;
  Vector column_log_sums(Vector columns, View f, View g);
  bool improves(const Iterate& trial, const Iterate& current) const;
  NewtonPlan plan_newton_step(View bias, double depth) const;
  // Returns the operations of the listing and the last step, or infinity if the plan does not fit.
  double take_newton_steps(Iterate& current, double tolerance);
  double search_along(View change, Iterate& current);
  double iteration_work() const;

  const Problem& problem_;
  const Marginal &a_, &b_;
  const Context& context_;
  Pass by_row_, by_column_;
  Anderson anderson_;
  const bool one_pass_;  // whether to take the column sums from the pass over the rows
  int passes_per_iteration_ = 2;
  double epsilon_ = 1, accuracy_ = 0, damping_ = 0, spent_ = 0;
  std::int64_t iterations_ = 0, reserved_ = 0;
};

// The L1 distance between marginals over the mass of the plan, which may be next to nothing.
inline double relative_error(double distance, double mass) {
  return distance / std::max(mass, 1e-150);
}

}  // namespace monge
