#include "clouds/bending.hpp"

#include <algorithm>
#include <cmath>

namespace monge {
namespace {

// A match that misses by this many median misses has half the weight.
constexpr double kTolerance = 4;
// The price of missing a match along the surface, where missing across it costs 1.
constexpr double kSliding = 0.02;
// The share of its weight that a match keeps however much its two normals disagree.
constexpr double kLeastAgreement = 0.05;
// Nearest points understate the move that is needed.
constexpr double kOvershoot = 1.4;
constexpr int kSolverSteps = 8;

Match pair(std::size_t row, const SurfacePoint& own, const SurfacePoint& other, double weight) {
  return {row, plus(other.place, -1, own.place), direction(plus(own.normal, 1, other.normal)),
          weight * std::max(dot(own.normal, other.normal), kLeastAgreement)};
}

std::vector<Match> match_both_ways(const SurfaceIndex& own, const SurfaceIndex& target,
                                   std::span<const SurfacePoint> probes,
                                   const BendingRounds& rounds) {
  const std::span<const SurfacePoint> points = own.points();
  std::vector<Match> matches;
  matches.reserve(points.size() + probes.size());
  for (std::size_t row = 0; row < points.size(); ++row) {
    if (rounds.forward[row] == 0) continue;
    matches.push_back(
        pair(row, points[row], target.nearest(points[row]).point, rounds.forward[row]));
  }
  for (const SurfacePoint& probe : probes) {
    const auto [row, point] = own.nearest(probe);
    matches.push_back(pair(row, point, probe, rounds.backward));
  }
  return matches;
}

double height(const Match& match) { return dot(match.offset, match.normal); }

double mean_squared_height(std::span<const Match> matches) {
  double sum = 0, weights = 0;
  for (const Match& match : matches) {
    sum += match.weight * height(match) * height(match);
    weights += match.weight;
  }
  return sum / weights;
}

void discount_outliers(std::span<Match> matches) {
  const auto miss = [](const Match& match) {
    return height(match) * height(match) + kSliding * dot(match.offset, match.offset);
  };
  Vector misses = tabulate(matches.size(), [&](std::size_t j) { return miss(matches[j]); });
  const auto median = misses.begin() + misses.size() / 2;
  std::nth_element(misses.begin(), median, misses.end());
  const double usual = kTolerance * kTolerance * *median + 1e-12;
  for (Match& match : matches) match.weight /= 1 + miss(match) / usual;
}

// What is left of a warp after the nearest change of position, rotation and size.
std::vector<Point3> strain_of(const BendingTemplate& shape, std::span<const Point3> coefficients) {
  const Matrix3 linear{coefficients[1], coefficients[2], coefficients[3]};
  const Matrix3 unmirrored{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const Matrix3 turned = product(
      shape.rest, procrustes(product(transposed(shape.rest), linear), unmirrored, shape.dim));
  double overlap = 0, squared = 0;
  for (int k = 0; k < 3; ++k) {
    overlap += dot(turned[k], linear[k]);
    squared += dot(turned[k], turned[k]);
  }
  std::vector<Point3> strain(coefficients.begin(), coefficients.end());
  strain[0] = {};
  for (int k = 0; k < 3; ++k) strain[k + 1] = plus(linear[k], -overlap / squared, turned[k]);
  return strain;
}

}  // namespace

std::vector<SurfacePoint> bent(const BendingTemplate& shape, std::span<const Point3> coefficients) {
  const auto places = evaluate_field(shape.values, coefficients);
  const auto first = evaluate_field(shape.first_slopes, coefficients);
  const auto second = evaluate_field(shape.second_slopes, coefficients);
  std::vector<SurfacePoint> points(places.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = {places[i], direction(cross(first[i], second[i]))};
  }
  return points;
}

BendingCosts bend(const BendingTemplate& shape, std::vector<SurfacePoint> target,
                  std::span<const SurfacePoint> probes, const BendingRounds& rounds,
                  std::span<Point3> coefficients, const Context& context) {
  const SurfaceIndex index(std::move(target), rounds.normal_weight, rounds.oriented);
  SurfaceIndex own(bent(shape, coefficients), rounds.normal_weight, rounds.oriented);
  BendingCosts costs{};
  for (std::size_t round = 0; round < rounds.stiffnesses.size(); ++round) {
    context.poll();
    if (round > 0) own.move_to(bent(shape, coefficients));
    const double stiffness = rounds.stiffnesses[round];
    std::vector<Match> matches = match_both_ways(own, index, probes, rounds);
    costs = {mean_squared_height(matches), 0};
    discount_outliers(matches);
    if (!rounds.slides) {
      for (Match& match : matches) match.offset = plus({}, height(match), match.normal);
    }
    const std::vector<Point3> strain = strain_of(shape, coefficients);
    const Vector penalties =
        tabulate(strain.size(), [&](std::size_t k) { return stiffness * shape.prices[k]; });
    const auto change =
        relax_field(shape.values, matches, kSliding, penalties, strain, kSolverSteps);
    for (std::size_t k = 0; k < strain.size(); ++k) {
      costs.strain += shape.prices[k] * dot(strain[k], strain[k]);
      coefficients[k] = plus(coefficients[k], kOvershoot, change[k]);
    }
  }
  return costs;
}

}  // namespace monge
