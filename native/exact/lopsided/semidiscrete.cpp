#include "exact/lopsided/semidiscrete.hpp"

#include <algorithm>
#include <numeric>

#include "exact/lopsided/site_graph.hpp"
#include "exact/multiscale.hpp"
#include "exact/proof.hpp"
#include "exact/simplex/column_generation.hpp"
#include "exact/start.hpp"
#include "support/sample.hpp"

namespace monge {
namespace {

constexpr int kMostSites = 2048, kFewestPoints = 1000, kLeastRatio = 16;
constexpr int kThinning = 6;
constexpr auto kNoLimit = std::numeric_limits<std::int64_t>::max();

Level thinned(const Level& level) {
  const int count = std::max(level.geometry->columns / kThinning, 1);
  const Sample sample = sample_by_mass<Mass>(level.b, count);
  const Mass share = std::reduce(level.b.begin(), level.b.end()) / count;
  std::vector<int> rows(level.a.size());
  std::iota(rows.begin(), rows.end(), 0);
  Level thin{level.geometry->subset(rows, sample.indices), level.a, {}, level.slack + count};
  for (const int draws : sample.counts) thin.b.push_back(draws * share);
  return thin;
}

// The rows' potentials against a sample of the columns, or nothing.
Vector estimate_sites(const Level& level, const Context& context) {
  const Level thin = thinned(level);
  if (thin.b.size() < 3 * thin.a.size()) {
    return generate_columns(thin, estimate_duals(thin, context), kNoLimit, context).duals.f;
  }
  std::optional<LevelSolution> solution =
      balance_sites(thin, estimate_sites(thin, context), context);
  return solution ? std::move(solution->duals.f) : Vector(level.a.size(), 0.0);
}

// Ties can leave more columns split among rows than a vertex has. Solving for those alone mends
// that.
void reach_vertex(const Level& level, LevelSolution& solution, const Context& context) {
  std::vector<Shipment>& shipments = solution.shipments;
  if (shipments.size() < level.a.size() + level.b.size()) return;
  const auto is_whole = [&](const Shipment& s) { return s.mass == level.b[s.column]; };
  const auto split = std::partition(shipments.begin(), shipments.end(), is_whole);
  std::vector<int> rows, columns;
  std::vector<Mass> supplies(level.a.size(), 0);
  for (auto s = split; s != shipments.end(); ++s) {
    supplies[s->row] += s->mass, columns.push_back(s->column);
  }
  for (std::size_t i = 0; i < supplies.size(); ++i) {
    if (supplies[i] > 0) rows.push_back(int(i));
  }
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  shipments.erase(split, shipments.end());
  const Level rest{level.geometry->subset(rows, columns), gather(supplies, rows),
                   gather(level.b, columns), level.slack};
  for (const Shipment& s :
       generate_columns(rest, {gather(solution.duals.f, rows), {}}, kNoLimit, context).shipments) {
    shipments.push_back({rows[s.row], columns[s.column], s.mass, s.cost});
  }
}

}  // namespace

bool is_lopsided(const Level& level) {
  const auto [few, many] = std::minmax(level.geometry->rows, level.geometry->columns);
  return !level.partial() && !level.geometry->listed() && few <= kMostSites &&
         many >= std::max(kFewestPoints, kLeastRatio * few);
}

std::optional<LevelSolution> solve_semidiscrete(const Level& level, Duals start,
                                                const Context& context) {
  Vector f = trusted_start(level, std::move(start), context).f;
  if (f.empty()) f = estimate_sites(level, context);
  std::optional<LevelSolution> solution = balance_sites(level, std::move(f), context);
  if (!solution) return std::nullopt;
  reach_vertex(level, *solution, context);
  if (!is_proved(level, *solution, context)) return std::nullopt;
  return solution;
}

}  // namespace monge
