// Row sums of the Gibbs matrix for a bias that changes a little each time, by the cheapest route.
#pragma once

#include <variant>

#include "entropic/nearby/nearby.hpp"
#include "entropic/sums/separable.hpp"
#include "entropic/sums/stored.hpp"
#include "entropic/sums/truncated.hpp"

namespace monge {

// A pass streams until enough calls are to come at one epsilon. It then stores the matrix whole or
// truncated if that is quicker and fits the budget, and only rescales the columns until the bias
// has drifted too far. A truncated sum is an estimate, which callers must check.
class Pass {
 public:
  Pass(GeometryPtr geometry, double budget, const Context& context)
      : geometry_(std::move(geometry)), budget_(budget), context_(context) {}

  void reset(double epsilon, double accuracy);
  // How many calls are to come. Without this, the pass expects more once it has had a few.
  void foresee(double calls) { foreseen_ = calls; }
  // Gives the column sums too if there is a rule and the route allows.
  Sweep sweep(View bias, const RowRule* rule);
  Vector log_row_sums(View bias) { return sweep(bias, nullptr).log_row_sums; }
  RowMeans row_means(View bias, View values, int channels) const;
  // Operations in one call, by the present route.
  double work() const;

 private:
  double expected_uses() const;
  void choose_route(const Gibbs& gibbs, double uses);
  std::optional<Vector> factors_since_stored(View bias, double& peak) const;
  double depth() const;

  const GeometryPtr geometry_;
  const double budget_;
  const Context& context_;
  double scale_ = 1, accuracy_ = 0;
  int calls_ = 0;
  std::optional<double> foreseen_;
  double uses_to_reconsider_ = 0;
  std::variant<std::monostate, Stored<float>, Stored<double>, Truncated> matrix_;
  std::optional<Separable> separable_;
  std::optional<NearbyPass> nearby_;
  Vector stored_bias_;
  double drift_limit_ = 0, work_ = 0;
};

}  // namespace monge
