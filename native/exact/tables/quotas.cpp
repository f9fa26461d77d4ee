#include "exact/tables/quotas.hpp"

#include <utility>

#include "exact/pricing.hpp"
#include "exact/proof.hpp"
#include "geometry/cost_table.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

constexpr int kMostSites = 256, kLargestQuota = 32;
constexpr double kFewestPairs = 1e4, kMostPairs = 1.1e6;
// The other solvers are quicker if a larger share of the points starts in the wrong place, or if at
// the present pace the rest would take more searches than this for each point of a quota.
constexpr double kLargestSurplus = 0.55, kSearchesLeft = 10;

// The rows are sites, and each holds the columns, or points, that like it best under `f`.
struct Deal {
  Deal(const Geometry& by_point, Vector potentials, const Context& context)
      : f(std::move(potentials)), quota(by_point.rows / by_point.columns), held(f.size()) {
    const Offers offers = cheapest(by_point, f, {}, 1, context);
    for (std::vector<int>& points : held) points.reserve(2 * quota);
    for (int point = 0; point < by_point.rows; ++point) {
      if (offers[point].empty()) {
        surplus = by_point.rows;
        return;
      }
      held[offers[point][0].column].push_back(point);
      surplus += excess(offers[point][0].column) > 0;
    }
  }

  int excess(int site) const { return int(held[site].size()) - quota; }

  Vector f;
  int quota, surplus = 0;
  std::vector<std::vector<int>> held;
};

// The toll from one site to another is the least that the cost rises by when a point moves so.
class Quotas {
 public:
  Quotas(const Geometry& by_point, Deal deal, const Context& context)
      : costs_(by_point, context),
        n_(costs_.columns),
        deal_(std::move(deal)),
        tolls_(n_, n_),
        is_measured_(n_, false),
        open_(tolls_.width),
        lengths_(tolls_.width),
        origins_(tolls_.width),
        none_preferred_(tolls_.width / 64 + 1) {
    deal_.f.resize(tolls_.width, -kInfinity);
  }

  std::optional<LevelSolution> solve(Mass mass, const Context& context) {
    std::int64_t paths = 0;
    // The more searches are done, the less is saved by giving up.
    for (double pace = 0, patience = kSearchesLeft * deal_.quota; deal_.surplus > 0;
         patience += 2) {
      context.poll();
      const int before = deal_.surplus;
      for (const int end : search()) {
        while (deal_.excess(end) < 0 && pass_to(end)) --deal_.surplus;
      }
      const int moved = before - deal_.surplus;
      pace = paths ? (pace + moved) / 2 : moved;
      paths += moved;
      if (moved == 0 || deal_.surplus > patience * pace) return std::nullopt;
    }
    return read_solution(mass, paths);
  }

 private:
  const double* tolls_from(int site) {
    double* tolls = tolls_[site];
    if (is_measured_[site]) return tolls;
    is_measured_[site] = true;
    const std::vector<int>& points = deal_.held[site];
    kernels_.least_rises(costs_[0], costs_.width, points.data(), int(points.size()), site, tolls);
    return tolls;
  }

  // From all sites with too many at once, to all with too few, which it returns. The potentials
  // then make every way that was found free, so that one search serves many paths.
  std::vector<int> search() {
    Vector& f = deal_.f;
    std::ranges::copy(f, open_.begin());
    std::ranges::fill(lengths_, kInfinity);
    int lacking = 0, site = -1;
    for (int i = 0; i < n_; ++i) {
      lacking += deal_.excess(i) < 0;
      if (deal_.excess(i) > 0) lengths_[site = i] = 0, origins_[i] = -1;
    }
    std::vector<int> ends;
    settled_.clear();
    for (;;) {
      const double length = lengths_[site];
      if (deal_.excess(site) < 0) ends.push_back(site);
      if (std::ssize(ends) == lacking) break;
      settled_.emplace_back(site, length);
      open_[site] = -kInfinity, lengths_[site] = kInfinity;
      site = kernels_.relax(tolls_from(site), open_.data(), tolls_.width, length + f[site], site,
                            lengths_.data(), origins_.data(), none_preferred_.data());
      if (site < 0) return {};
    }
    for (const auto& [passed, reached] : settled_) f[passed] -= lengths_[site] - reached;
    return ends;
  }

  // Moves a point along each step of the way, unless an earlier path has taken one that it needs.
  bool pass_to(int end) {
    path_.clear();
    for (int to = end, from; deal_.excess(to) <= 0; to = from) {
      if ((from = int(origins_[to])) < 0) return false;
      const auto point = std::ranges::find_if(deal_.held[from], [&](int one) {
        return costs_[one][to] - costs_[one][from] <= tolls_[from][to];
      });
      if (point == deal_.held[from].end()) return false;
      path_.push_back(&*point);
    }
    // Each point takes the place of the one that goes on, and only the first leaves a gap.
    deal_.held[end].push_back(-1);
    int *gap = &deal_.held[end].back(), site = end;
    is_measured_[end] = false;
    for (int* place : path_) {
      *std::exchange(gap, place) = *place;
      is_measured_[site = int(origins_[site])] = false;
    }
    *gap = deal_.held[site].back();
    deal_.held[site].pop_back();
    return true;
  }

  LevelSolution read_solution(Mass mass, std::int64_t paths) {
    Vector &f = deal_.f, g(costs_.rows);
    const double middle = total({f.data(), std::size_t(n_)}) / n_;
    for (double& potential : f) potential -= middle;
    kernels_.row_minima(costs_[0], costs_.rows, costs_.width, f.data(), g.data());
    f.resize(n_);
    LevelSolution solution{{std::move(f), std::move(g)}, {}, 0, paths};
    solution.shipments.reserve(costs_.rows);
    for (int site = 0; site < n_; ++site) {
      for (const int point : deal_.held[site]) {
        solution.shipments.push_back({site, point, mass, costs_[point][site]});
      }
    }
    return solution;
  }

  const PathKernels<double>& kernels_ = path_kernels<double>();
  const CostTable costs_;  // a row for each point
  const int n_;
  Deal deal_;
  CostTable tolls_;
  std::vector<char> is_measured_;
  Aligned<double> open_, lengths_, origins_;
  const std::vector<std::uint64_t> none_preferred_;
  std::vector<std::pair<int, double>> settled_;
  std::vector<int*> path_;  // where its points are held, from the last step to the first
};

}  // namespace

bool has_quotas(const Level& level) {
  const auto [few, many] = std::minmax(level.geometry->rows, level.geometry->columns);
  const double pairs = double(few) * many;
  // Given matrices are left out, since whole numbers in them tie so often that few paths are found.
  const bool suits = level.geometry->dimension() > 0 && few <= kMostSites &&
                     many <= kLargestQuota * few && pairs >= kFewestPairs && pairs <= kMostPairs;
  return suits && many > few && many % few == 0 && are_equal(level.a) && are_equal(level.b);
}

std::optional<LevelSolution> fill_quotas(const Level& level, Duals start, const Context& context) {
  const GeometryPtr by_point = level.geometry->transposed();
  if (start.f.empty() && !start.g.empty()) start.f = c_transform(*level.geometry, start.g, context);
  Deal deal(*by_point, Vector(level.a.size(), 0.0), context);
  if (!start.f.empty()) {
    Deal given(*by_point, std::move(start.f), context);
    if (given.surplus <= deal.surplus) deal = std::move(given);
  }
  if (deal.surplus > kLargestSurplus * by_point->rows) return std::nullopt;
  auto solution = Quotas(*by_point, std::move(deal), context).solve(level.b[0], context);
  if (!solution || !is_proved(level, *solution, context)) return std::nullopt;
  return solution;
}

}  // namespace monge
