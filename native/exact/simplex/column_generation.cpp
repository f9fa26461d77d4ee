#include "exact/simplex/column_generation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "exact/large/auction.hpp"
#include "exact/large/large_assignment.hpp"
#include "exact/line.hpp"
#include "exact/pricing.hpp"
#include "exact/simplex/network_simplex.hpp"
#include "kernels/scores.hpp"

namespace monge {
namespace {

// Arcs for each point at the start, and for each row in a round of pricing.
constexpr int kSeedArcs = 7;
constexpr int kAddedArcs = 4;

// Nodes are the rows, the columns, and in partial transport a sink for what the rows keep and a
// source for what the columns go without.
class ColumnGeneration {
 public:
  ColumnGeneration(const Level& level, const Context& context)
      : level_(level),
        context_(context),
        by_row_(*level.geometry),
        by_column_(by_row_.transposed()),
        n_(by_row_.rows),
        m_(by_row_.columns) {}

  LevelSolution run(Duals start, std::int64_t max_pivots) {
    std::vector<Arc> arcs = seed(start);
    NetworkSimplex simplex(supplies(), node_potentials(start), level_.slack);
    simplex.arcs = std::move(arcs);
    return optimize(simplex, start.cautious ? 0 : radius_ / 10, max_pivots);
  }

  LevelSolution finish(Sketch sketch, std::int64_t max_pivots) {
    radius_ = sketch.spacing;
    NetworkSimplex simplex(supplies(), node_potentials(sketch.duals), level_.slack,
                           cancel_cycles(n_ + m_, sketch.flows, context_));
    simplex.arcs = std::move(sketch.arcs);
    return optimize(simplex, radius_ / 100, max_pivots);
  }

 private:
  LevelSolution optimize(NetworkSimplex& simplex, double first_descent, std::int64_t max_pivots) {
    using enum NetworkSimplex::Progress;
    simplex.set_descent(first_descent);
    // Once the potentials have moved further than the listed arcs reach, better arcs are likely.
    double next_look = 2 * radius_;
    bool finished = false, has_staircase = false;
    while (!finished) {
      const auto progress = simplex.step(max_pivots, context_);
      if (progress == optimal) {
        finished = !add_violated(simplex);
      } else if (progress == blocked) {
        simplex.set_descent(first_descent);
        const bool added = !std::exchange(has_staircase, true) && add_staircase(simplex);
        finished = !add_violated(simplex) && !added && !add_ways_in(simplex);
      } else if (progress == out_of_pivots) {
        break;
      } else if (simplex.descent() > next_look && simplex.undelivered() > level_.slack) {
        simplex.refresh();
        add_violated(simplex);
        next_look = 3 * simplex.descent();
      }
    }
    return read_solution(simplex, finished);
  }

  int sink() const { return n_ + m_; }
  int source() const { return n_ + m_ + 1; }

  static int arcs_for(int base, int points, int others) {
    return std::min(arcs_per_point(base, points, others), kPanel);
  }

  // Completes the potentials so that they are feasible, and lists each point's cheapest arcs.
  std::vector<Arc> seed(Duals& duals) {
    if (duals.f.empty()) {
      if (duals.g.empty()) duals.g.assign(m_, 0.0);
      duals.f = c_transform(by_row_, duals.g, context_);
    }
    for (double& f : duals.f) f = std::min(f, duals.f_cap);
    const Offers columns =
        cheapest(*by_column_, duals.f, {}, arcs_for(kSeedArcs, m_, n_), context_);
    duals.g.resize(m_);
    for (int j = 0; j < m_; ++j) {
      duals.g[j] = std::min(columns[j].empty() ? 0 : columns[j][0].net, duals.g_cap);
    }
    const Offers rows = cheapest(by_row_, duals.g, {}, arcs_for(kSeedArcs, n_, m_), context_);
    std::vector<Arc> arcs;
    arcs.reserve(std::size_t(n_) * rows.capacity + std::size_t(m_) * columns.capacity);
    Vector gaps;
    for (int i = 0; i < n_; ++i) {
      if (rows[i].empty()) continue;
      duals.f[i] = std::min(rows[i][0].net, duals.f_cap);
      for (const Offer& offer : rows[i]) arcs.push_back({i, n_ + offer.column, offer.cost});
      // Offers that differ by rounding alone tie.
      const Offer &best = rows[i][0], &last = rows[i].back();
      if (last.net - best.net > 64 * kPricingTolerance * (std::abs(last.cost) + std::abs(last.net)))
        gaps.push_back(last.net - best.net);
    }
    if (!gaps.empty()) {
      std::nth_element(gaps.begin(), gaps.begin() + gaps.size() / 2, gaps.end());
      radius_ = gaps[gaps.size() / 2];
    }
    for (int j = 0; j < m_; ++j) {
      for (const Offer& offer : columns[j]) {
        const bool listed = offer.cost - duals.g[j] < rows[offer.column].back().net;
        if (!listed) arcs.push_back({offer.column, n_ + j, offer.cost});
      }
    }
    for (int i = 0; i < n_ && level_.spare_a > 0; ++i) arcs.push_back({i, sink(), 0});
    for (int j = 0; j < m_ && level_.spare_b > 0; ++j) arcs.push_back({source(), n_ + j, 0});
    return arcs;
  }

  std::vector<Mass> supplies() const {
    std::vector<Mass> supply = level_.a;
    for (const Mass demand : level_.b) supply.push_back(-demand);
    if (level_.partial()) supply.insert(supply.end(), {-level_.spare_a, level_.spare_b});
    return supply;
  }

  Vector node_potentials(const Duals& duals) const {
    Vector potentials = duals.f;
    for (const double g : duals.g) potentials.push_back(-g);
    if (level_.partial()) {
      potentials.push_back(std::min(duals.f_cap, std::ranges::max(duals.f)));
      potentials.push_back(-std::min(duals.g_cap, std::ranges::max(duals.g)));
    }
    return potentials;
  }

  bool add_violated(NetworkSimplex& simplex) const {
    const Vector& potentials = simplex.potentials();
    Vector f(n_), g(m_);
    for (int i = 0; i < n_; ++i) f[i] = lowered(potentials[i]);
    for (int j = 0; j < m_; ++j) g[j] = lowered(-potentials[n_ + j]);
    return add_offers(simplex, g, f);
  }

  // Where many costs tie, the cheapest arcs may crowd onto a few points. Matching the points in
  // their order gives arcs that can carry all the mass, unless some are barred.
  bool add_staircase(NetworkSimplex& simplex) const {
    if (by_row_.listed()) return false;
    for (const Shipment& s : match_in_order(level_).shipments) {
      if (s.cost < kInfinity) simplex.arcs.push_back({s.row, n_ + s.column, s.cost});
    }
    return true;
  }

  bool add_ways_in(NetworkSimplex& simplex) const {
    Vector bounds(n_), g(m_);
    for (int i = 0; i < n_; ++i) bounds[i] = simplex.lacks_mass(i) ? -kInfinity : kInfinity;
    for (int j = 0; j < m_; ++j) {
      g[j] = simplex.lacks_mass(n_ + j) ? -simplex.potentials()[n_ + j] : -kInfinity;
    }
    return add_offers(simplex, g, bounds);
  }

  bool add_offers(NetworkSimplex& simplex, View g, View bounds) const {
    const Offers offers = cheapest(by_row_, g, bounds, arcs_for(kAddedArcs, n_, m_), context_);
    const std::size_t before = simplex.arcs.size();
    for (int i = 0; i < n_; ++i) {
      for (const Offer& offer : offers[i])
        simplex.arcs.push_back({i, n_ + offer.column, offer.cost});
    }
    return simplex.arcs.size() > before;
  }

  LevelSolution read_solution(const NetworkSimplex& simplex, bool finished) const {
    LevelSolution solution;
    solution.finished = finished;
    solution.pivots = simplex.pivots();
    solution.undelivered = simplex.undelivered();
    const Vector& potentials = simplex.potentials();
    solution.duals.f.assign(potentials.begin(), potentials.begin() + n_);
    for (int j = 0; j < m_; ++j) solution.duals.g.push_back(-potentials[n_ + j]);
    if (level_.spare_a > 0) solution.duals.f_cap = potentials[sink()];
    if (level_.spare_b > 0) solution.duals.g_cap = -potentials[source()];
    const SpanningTree& tree = simplex.tree();
    for (int node = 0; node < n_ + m_; ++node) {
      const int row = std::min(node, tree[node].parent), column = std::max(node, tree[node].parent);
      if (column < n_ + m_ && tree[node].flow > 0) {
        solution.shipments.push_back({row, column - n_, tree[node].flow, tree.cost(node)});
      }
    }
    return solution;
  }

  const Level& level_;
  const Context& context_;
  const Geometry& by_row_;
  const GeometryPtr by_column_;
  const int n_, m_;
  double radius_ = 0;  // the typical reduced cost of the dearest arc seeded in a row
};

}  // namespace

LevelSolution generate_columns(const Level& level, Duals start, std::int64_t max_pivots,
                               const Context& context) {
  if (std::optional<LevelSolution> matched = assign_by_paths(level, start, false, context);
      matched && matched->pivots <= max_pivots) {
    return std::move(*matched);
  }
  ColumnGeneration generation(level, context);
  std::optional<Sketch> sketch = hold_auction(level, start, false, context);
  return sketch ? generation.finish(std::move(*sketch), max_pivots)
                : generation.run(std::move(start), max_pivots);
}

Duals rough_duals(const Level& level, Duals start, const Context& context) {
  if (auto matched = assign_by_paths(level, start, true, context)) return std::move(matched->duals);
  if (auto sketch = hold_auction(level, start, true, context)) return std::move(sketch->duals);
  LevelSolution solution = ColumnGeneration(level, context)
                               .run(std::move(start), std::numeric_limits<std::int64_t>::max());
  return solution.undelivered > level.slack ? Duals{} : std::move(solution.duals);
}

}  // namespace monge
