// Small problems in which each row takes exactly one column.
#pragma once

#include "geometry/cost_table.hpp"

namespace monge {

// What the solvers of assignments give. The potentials are feasible for every pair.
struct Matching {
  std::vector<int> column_of;
  Vector f, g;
  std::int64_t steps = 0;  // rows that had to look for another column
};

// Shortest augmenting paths on the whole table (Jonker and Volgenant, 1987), which at this size
// beat setting up a simplex. One object serves many tables of its size without allocating.
class Assignment {
 public:
  explicit Assignment(int size);

  // `start` holds column potentials, or is empty. Null if barred pairs leave no matching.
  const Matching* solve(const CostTable& costs, View start);

 private:
  void match_ties(const CostTable& costs);
  int take_best(int row, std::vector<std::uint64_t>& among);
  bool reroute(int row);
  bool augment(const CostTable& costs, int free_row);

  const PathKernels<double>& kernels_ = path_kernels<double>();
  const int n_, width_, words_;
  Matching matching_;
  Aligned<double> g_, open_, lengths_, origins_;
  std::vector<int> owner_;
  std::vector<std::uint64_t> free_, unseen_;  // a bit for each column
  std::vector<std::uint64_t> best_;  // for each row, the same for its best columns at the start
  std::vector<std::pair<int, double>> settled_;
};

}  // namespace monge
