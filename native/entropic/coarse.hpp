// The same problem on clusters of the points, for many points in few dimensions.
#pragma once

#include <optional>

#include "entropic/clusters.hpp"
#include "entropic/marginal.hpp"
#include "support/problem.hpp"

namespace monge {

struct Start {
  Vector g;
  double epsilon;  // at which it is a good start
};

class CoarseProblem {
 public:
  CoarseProblem(const Problem& problem, const Marginal& b, const Context& context)
      : problem_(problem), b_(b), context_(context) {}

  // Returns nothing unless the clusters are small beside the blur at an epsilon below `easy`.
  std::optional<Start> start(double easy);

  // The change in g that gives the columns what they lack, beyond each one's own response. It is
  // the smooth part, which Sinkhorn's iteration finds slowest. Returns nothing where the clusters
  // cannot supply it.
  std::optional<Vector> correction(View columns, double tolerance);

 private:
  void choose_clusters();
  // Solves from the last solution, and extends the result to all columns.
  bool solve(double tolerance);

  const Problem& problem_;
  const Marginal& b_;
  const Context& context_;
  Clusters x_, y_;
  bool corrects_ = false;
  double epsilon_ = 0;
  Vector coarse_g_, g_;
};

}  // namespace monge
