// The search over all pairs for those of least reduced cost.
#pragma once

#include <algorithm>
#include <cmath>

#include "exact/simplex/network_simplex.hpp"
#include "geometry/geometry.hpp"
#include "support/context.hpp"

namespace monge {

// A pair is violated if it costs less than its two potentials, each lowered like this. The margin
// is wider than the simplex's own, so that it acts on every arc that pricing finds.
inline double lowered(double potential) {
  return potential - 2 * kPricingTolerance * std::abs(potential);
}

struct Offer {
  double net;  // the cost less the column's potential
  double cost;
  int column;
};

// Each row's best offers, the cheapest first.
class Offers {
 public:
  Offers(int rows, int capacity)
      : capacity(capacity), offers_(std::size_t(rows) * capacity), counts_(rows, 0) {}

  const int capacity;

  std::span<const Offer> operator[](int row) const {
    return {&offers_[std::size_t(row) * capacity], std::size_t(counts_[row])};
  }
  void insert(int row, Offer offer);
  void clear(int row) { counts_[row] = 0; }

 private:
  Aligned<Offer> offers_;
  std::vector<int> counts_;
};

// For each row, the `count` allowed columns of least cost - potentials[column], among those where
// that is below bounds[row]. Empty bounds are infinite; a potential of minus infinity hides its
// column. Single precision only narrows the search: what is returned was compared in double.
Offers cheapest(const Geometry& geometry, View potentials, View bounds, int count,
                const Context& context);

// A side with fewer points needs more arcs for each.
inline int arcs_per_point(int base, int points, int others) {
  return int(std::min<double>(base * std::max(1.0, 0.5 * others / points), others));
}

// Whether that search takes time near linear in the points.
bool prices_by_tree(const Geometry& geometry);

// Each row's least cost - potentials[column], or 0 where no column is allowed.
Vector c_transform(const Geometry& geometry, View potentials, const Context& context);

}  // namespace monge
