// Points that occur more than once, as colours, counts and rounded measurements do.
#pragma once

#include <optional>

#include "geometry/points.hpp"
#include "support/problem.hpp"

namespace monge {

// The groups of equal points on one side.
struct Repeats {
  Repeats(const PointSet& points, View weights);

  // A value for each group from those of the points, and the reverse. Empty stays empty.
  Vector of_groups(View values) const;
  Vector of_points(View values) const;

  std::vector<int> group_of, firsts;
  Vector weights;
};

// A problem with each group of equal points as one. Its cost, value and potentials are those of the
// original, with or without entropy.
class Merged {
 public:
  // Nothing unless that makes the problem a good deal smaller.
  static std::optional<Merged> of(const Problem& original);

  // It refers to this object.
  Problem problem() const;
  void spread_potentials(Result& result) const;

  Repeats rows, columns;

 private:
  explicit Merged(const Problem& original);

  const Problem& original_;
  Vector f_, g_;
};

}  // namespace monge
