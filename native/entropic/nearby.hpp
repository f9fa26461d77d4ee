// Passes over many points in few dimensions that leave out the pairs which cannot matter.
#pragma once

#include "entropic/lattice.hpp"
#include "geometry/plane_tree.hpp"

namespace monge {

// The columns whose scores come near the largest of a row, for squared distances.
class NearColumns {
 public:
  NearColumns(const Gibbs& gibbs, const Context& context);

  // Calls visit(column, cost) for those within `depth` bits of the largest, and for some others.
  template <class Visit>
  void search(int row, double depth, Visit visit) const {
    double limit = kInfinity;
    tree_.search((*x_)[row], limit, [&](int column, double net) {
      limit = std::min(limit, net + depth / gibbs_.scale + 0x1p-44 * largest_);
      visit(column, gibbs_.geometry.cost(row, column));
    });
  }

 private:
  const Gibbs& gibbs_;
  const PointSetPtr x_;
  const PlaneTree tree_;
  double largest_ = 0;  // of the potentials, which sets the rounding of the net costs
};

// The operations that NearColumns takes to list so many entries; infinity where it cannot.
double listing_work(const Geometry& geometry, double entries);

// Every sum that these passes give is right to within gibbs.accuracy of itself.
class NearbyPass {
 public:
  // Nothing, where `rival` passes over all pairs would be as quick.
  static std::optional<NearbyPass> choose(const Gibbs& gibbs, double rival = 1);

  double work() const { return work_; }
  RowSums sums(const Gibbs& gibbs, bool with_costs, const Context& context) const;
  RowMeans means(const Gibbs& gibbs, View values, int channels, const Context& context) const;
  PlanSummary summarize(const Gibbs& gibbs, View offsets, const Context& context) const;

 private:
  NearbyPass(bool lattice, double work) : lattice_(lattice), work_(work) {}

  bool lattice_;
  double work_;
};

}  // namespace monge
