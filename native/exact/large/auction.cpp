#include "exact/large/auction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exact/large/bidding.hpp"
#include "exact/large/repricing.hpp"
#include "exact/pricing.hpp"

namespace monge {
namespace {

// Below this many points a side, the simplex alone is as quick.
constexpr int kFewestPoints = 40000, kLargestRatio = 8;
// Arcs for each row and each column at the start, and for each row in a round of pricing.
constexpr int kRowArcs = 10, kColumnArcs = 7, kAddedArcs = 4;
constexpr double kWidestSpread = 150;  // of the spacings
// The slack, in spacings, shrinks from the first by at most this factor in each phase.
constexpr double kFirstFineness = 0.25, kRoughFineness = 0.06, kShrinking = 6.5;
// The excess that may be left: a share of all mass, and at the end a share of one column's. The
// simplex would spend hundreds of pivots on a whole column's.
constexpr double kLeftShare = 1e-4, kLeftAtEnd = 0.03;
// A phase has stalled unless this many rounds leave at most this share of the excess.
constexpr std::size_t kPatience = 10;
constexpr double kLeastProgress = 0.6;

// The level in a market's terms: rows renumbered, and costs less the first potentials, in spacings.
class Auction {
 public:
  Auction(const Level& level, const Context& context)
      : level_(level),
        geometry_(*level.geometry),
        context_(context),
        n_(geometry_.rows),
        m_(geometry_.columns) {}

  // Lists each point's cheapest arcs. Fails if many tie, or if the density varies too much.
  bool seed(View f) {
    const Offers by_column =
        cheapest(*geometry_.transposed(), f, {}, arcs_per_point(kColumnArcs, m_, n_), context_);
    g_ = tabulate(m_, [&](int j) { return by_column[j][0].net; });
    Vector spacings = tabulate(m_, [&](int j) { return by_column[j].back().net - g_[j]; });
    Vector sorted = spacings;
    std::ranges::sort(sorted);
    spacing_ = sorted[m_ / 2];
    if (!(sorted[m_ - m_ / 100] < kWidestSpread * sorted[m_ / 10])) return false;
    for (double& spacing : spacings) spacing /= spacing_;

    const Offers by_row = cheapest(geometry_, g_, {}, arcs_per_point(kRowArcs, n_, m_), context_);
    f_ = tabulate(n_, [&](int i) { return by_row[i][0].net; });
    order_.resize(n_), places_.resize(n_);
    std::vector<int> starts(m_ + 1, 0);
    for (int i = 0; i < n_; ++i) ++starts[by_row[i][0].column + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int i = 0; i < n_; ++i) order_[places_[i] = starts[by_row[i][0].column]++] = i;
    std::vector<Market::Listing> arcs = listings(by_row);
    for (int j = 0; j < m_; ++j) {
      for (const Offer& offer : by_column[j]) {
        if (offer.cost - g_[j] >= by_row[offer.column].back().net)
          arcs.push_back(listing(offer.column, j, offer.cost));
      }
    }
    market_.emplace(n_, level_.b, spacings, arcs);
    return true;
  }

  // Fails if a phase stalls far from its end, as where masses differ wildly.
  bool run(bool rough) {
    Bidding bidding(*market_, context_);
    bidding.open(gather(level_.a, order_));
    // The slack adds up along a cycle, and cycles are longer among more points.
    const double finest = rough ? kRoughFineness : 1 / std::sqrt(m_);
    const double steps = std::ceil(std::log(kFirstFineness / finest) / std::log(kShrinking));
    for (int step = 0; step <= steps; ++step) {
      market_->fineness = kFirstFineness * std::pow(finest / kFirstFineness, step / steps);
      if (step > 0) list_violated(), bidding.tighten();
      const double tolerated = step == steps && !rough ? kLeftAtEnd : kLeftShare * m_;
      if (clear(bidding, tolerated, step == 0) > 10 * kLeftShare * m_) return false;
    }
    return true;
  }

  Duals duals() const {
    Duals duals{Vector(n_), tabulate(m_, [&](int j) { return g_[j] + market_->g[j] * spacing_; })};
    market_->for_blocks(context_, [&](int block) {
      const auto [first, last] = market_->rows_in(block);
      for (int row = first; row < last; ++row)
        duals.f[order_[row]] = f_[order_[row]] + market_->least_net(row) * spacing_;
    });
    return duals;
  }

  Sketch sketch() const {
    const Market& market = *market_;
    Sketch sketch{duals(), {}, {}, spacing_};
    // The simplex needs potentials that no pair violates, listed or not.
    sketch.duals.f = c_transform(geometry_, sketch.duals.g, context_);
    const auto arc = [&](int row, int j) {
      return Arc{order_[row], n_ + j, geometry_.cost(order_[row], j)};
    };
    for (int j = 0; j < m_; ++j) {
      for (const auto& holding : market.holdings_of(j))
        sketch.flows.push_back({arc(holding.row, j), holding.mass});
    }
    for (int row = 0; row < n_; ++row) {
      const double least = market.least_net(row);
      for (const auto& [cost, j] : market.links(row)) {
        if (cost - market.g[j] <= least + 0.4 * market.columns[j].spacing)
          sketch.arcs.push_back(arc(row, j));
      }
    }
    return sketch;
  }

 private:
  struct Imbalance {
    double surplus = 0, lack = 0;
    int over = 0, under = 0;
  };

  // Returns the surplus that is left.
  double clear(Bidding& bidding, double tolerated, bool first_phase) {
    Repricing repricing(*market_, context_);
    Vector history;
    for (double reach = 1;;) {
      const Imbalance left = imbalance();
      const std::size_t round = history.size();
      const bool stalled =
          round >= kPatience && left.surplus > kLeastProgress * history[round - kPatience];
      if (left.surplus <= tolerated || left.under == 0 || stalled) return left.surplus;
      history.push_back(left.surplus);
      // Crumbs would cost as much to move as whole masses.
      const double least = 0.1 * left.surplus / left.over;
      if (round > 0 && !repricing.run(0.05 * left.lack / left.under, least)) {
        list_ways_in(repricing, reach *= 8), bidding.tighten();
      } else if (first_phase && round == 3) {  // by when the potentials have moved the most
        list_violated(), bidding.tighten();
      }
      bidding.run(least, 8);
    }
  }

  Imbalance imbalance() const {
    Imbalance sum;
    for (const Market::Column& column : market_->columns) {
      const double excess = column.relative_excess();
      sum.surplus += std::max(excess, 0.0), sum.over += excess > 0;
      sum.lack += std::min(excess, 0.0), sum.under += excess < 0;
    }
    return sum;
  }

  Market::Listing listing(int row, int column, double cost) const {
    return {places_[row], column, float((cost - g_[column] - f_[row]) / spacing_)};
  }

  std::vector<Market::Listing> listings(const Offers& offers) const {
    std::vector<Market::Listing> arcs;
    for (int i = 0; i < n_; ++i) {
      for (const Offer& offer : offers[i]) arcs.push_back(listing(i, offer.column, offer.cost));
    }
    return arcs;
  }

  void list_violated() {
    Duals now = duals();
    for (double& f : now.f) f -= spacing_ * market_->fineness / 16;
    const auto arcs = listings(cheapest(geometry_, now.g, now.f, kAddedArcs, context_));
    if (!arcs.empty()) market_->list(arcs);
  }

  // Arcs that are within `reach` spacings of tight, into the columns from which mass can go on.
  void list_ways_in(const Repricing& search, double reach) {
    Duals now = duals();
    for (double& f : now.f) f += reach * spacing_;
    for (int j = 0; j < m_; ++j) {
      if (!search.reached(j)) {
        now.g[j] = -kInfinity;
      } else {
        for (const auto& link : market_->links_into(j)) now.f[order_[link.end]] = -kInfinity;
      }
    }
    market_->list(listings(cheapest(geometry_, now.g, now.f, 2, context_)));
  }

  const Level& level_;
  const Geometry& geometry_;
  const Context& context_;
  const int n_, m_;
  Vector f_, g_;
  double spacing_ = 0;
  std::vector<int> order_, places_;  // the market's rows in the level, and the reverse
  std::optional<Market> market_;
};

}  // namespace

std::optional<Sketch> hold_auction(const Level& level, const Duals& start, bool rough,
                                   const Context& context) {
  const Geometry& geometry = *level.geometry;
  const auto [fewer, more] = std::minmax(geometry.rows, geometry.columns);
  if (more < kFewestPoints || more / kLargestRatio > fewer || !geometry.squares() ||
      geometry.dimension() > 3 || level.partial() || (start.f.empty() && start.g.empty())) {
    return std::nullopt;
  }
  Auction auction(level, context);
  if (!auction.seed(start.f.empty() ? c_transform(geometry, start.g, context) : start.f))
    return std::nullopt;
  if (!auction.run(rough)) return std::nullopt;
  return rough ? Sketch{auction.duals(), {}, {}, 0} : auction.sketch();
}

}  // namespace monge
