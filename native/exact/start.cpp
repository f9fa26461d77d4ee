#include "exact/start.hpp"

#include <cmath>
#include <numeric>

#include "exact/pricing.hpp"

namespace monge {
namespace {

constexpr double kChance = 1.0;  // a random choice of partners scores 0.8
// A start that is far off shows on a sample of the rows, which saves a pass over all pairs.
constexpr int kSampleStep = 8, kFewestSampled = 50;
constexpr double kChanceInSample = 1.2;

// The rows' potentials, if their choices of columns are as even as `limit` asks.
Vector respond_evenly(const Geometry& geometry, View g, std::span<const Mass> supplies,
                      std::span<const Mass> demands, double limit, const Context& context) {
  const auto whole = [](auto masses) { return double(std::reduce(masses.begin(), masses.end())); };
  const double share = whole(supplies) / whole(demands);
  const Offers offers = cheapest(geometry, g, {}, 1, context);
  Vector f(supplies.size(), 0.0), variance(demands.size(), 0.0);
  Vector excess =
      tabulate(demands.size(), [&](std::size_t j) { return -share * double(demands[j]); });
  for (int i = 0; i < geometry.rows; ++i) {
    if (offers[i].empty()) continue;
    const double mass = double(supplies[i]);
    f[i] = offers[i][0].net;
    excess[offers[i][0].column] += mass;
    variance[offers[i][0].column] += mass * mass;
  }
  for (std::size_t run = 1, runs = demands.size(); runs > 2; run *= 2, runs = (runs + 1) / 2) {
    double error = 0, by_chance = 0;
    for (std::size_t k = 0; k < runs; ++k) {
      error += std::abs(excess[k]), by_chance += std::sqrt(variance[k]);
      excess[k / 2] = (k % 2 ? excess[k / 2] : 0) + excess[k];
      variance[k / 2] = (k % 2 ? variance[k / 2] : 0) + variance[k];
    }
    if (run * supplies.size() >= 4 * demands.size() && error > limit * by_chance) return {};
  }
  return f;
}

Vector respond_if_even(const Geometry& geometry, View g, const std::vector<Mass>& supplies,
                       std::span<const Mass> demands, const Context& context) {
  if (geometry.rows >= kSampleStep * kFewestSampled && !prices_by_tree(geometry)) {
    std::vector<int> rows, columns(geometry.columns);
    for (int i = 0; i < geometry.rows; i += kSampleStep) rows.push_back(i);
    std::iota(columns.begin(), columns.end(), 0);
    if (respond_evenly(*geometry.subset(rows, columns), g, gather(supplies, rows), demands,
                       kChanceInSample, context)
            .empty())
      return {};
  }
  return respond_evenly(geometry, g, supplies, demands, kChance, context);
}

}  // namespace

Duals trusted_start(const Level& level, Duals given, const Context& context) {
  const Geometry& geometry = *level.geometry;
  // Listed pairs have no coarser copy, and with spare mass no run has a due.
  if (geometry.listed() || level.partial()) return given;
  // A few points cannot put the potentials of many to the test.
  if (!given.g.empty() && 4 * geometry.rows >= geometry.columns) {
    Vector f = respond_if_even(geometry, given.g, level.a, level.b, context);
    if (!f.empty()) return {std::move(f), {}};
  }
  if (!given.f.empty() && 4 * geometry.columns >= geometry.rows &&
      !respond_if_even(*geometry.transposed(), given.f, level.b, level.a, context).empty()) {
    return {std::move(given.f), {}};
  }
  return {};
}

}  // namespace monge
