#include "clouds/bending.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "support/selection.hpp"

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

// Each round's search starts from what the one before has found.
class Matcher {
 public:
  Matcher(std::vector<SurfacePoint> target, std::span<const SurfacePoint> probes,
          const BendingRounds& rounds)
      : probes_(probes), rounds_(rounds) {
    if (std::ranges::max(rounds.forward) > 0) {
      target_.emplace(std::move(target), rounds.normal_weight, rounds.oriented);
    }
  }

  std::vector<Match> match(std::vector<SurfacePoint> moved) {
    if (own_) {
      own_->move_to(std::move(moved));
    } else {
      own_.emplace(std::move(moved), rounds_.normal_weight, rounds_.oriented);
    }
    const std::span<const SurfacePoint> points = own_->points();
    if (target_) target_->search(points, forward_);
    own_->search(probes_, backward_);
    std::vector<Match> matches;
    matches.reserve(forward_.size() + backward_.size());
    for (std::size_t row = 0; row < forward_.size(); ++row) {
      if (rounds_.forward[row] == 0) continue;
      matches.push_back(
          pair(row, points[row], target_->at(forward_[row]).point, rounds_.forward[row]));
    }
    for (std::size_t k = 0; k < backward_.size(); ++k) {
      const auto [row, point] = own_->at(backward_[k]);
      matches.push_back(pair(row, point, probes_[k], rounds_.backward));
    }
    return matches;
  }

 private:
  const std::span<const SurfacePoint> probes_;
  const BendingRounds& rounds_;
  std::optional<SurfaceIndex> own_, target_;
  SurfaceIndex::Places forward_, backward_;
};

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
  Vector misses(matches.size());
  std::vector<std::uint64_t> keys(matches.size());
  for (std::size_t j = 0; j < matches.size(); ++j) {
    const Match& match = matches[j];
    misses[j] = height(match) * height(match) + kSliding * dot(match.offset, match.offset);
    keys[j] = std::uint64_t(std::bit_cast<std::uint32_t>(float(misses[j]))) << 32 | j;
  }
  put_smallest_first(keys, keys.size() / 2);
  const double median =
      misses[std::uint32_t(std::ranges::min(std::span(keys).subspan(keys.size() / 2)))];
  const double usual = kTolerance * kTolerance * median + 1e-12;
  for (std::size_t j = 0; j < matches.size(); ++j) matches[j].weight *= usual / (usual + misses[j]);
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
  const auto at = [width = places.size() / 3](const Aligned<float>& rows, std::size_t i) {
    return Point3{rows[i], rows[width + i], rows[2 * width + i]};
  };
  std::vector<SurfacePoint> points(shape.values.n_points);
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = {at(places, i), direction(cross(at(first, i), at(second, i)))};
  }
  return points;
}

BendingCosts bend(const BendingTemplate& shape, std::vector<SurfacePoint> target,
                  std::span<const SurfacePoint> probes, const BendingRounds& rounds,
                  std::span<Point3> coefficients, const Context& context) {
  Matcher matcher(std::move(target), probes, rounds);
  BendingCosts costs{};
  for (const double stiffness : rounds.stiffnesses) {
    context.poll();
    std::vector<Match> matches = matcher.match(bent(shape, coefficients));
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
