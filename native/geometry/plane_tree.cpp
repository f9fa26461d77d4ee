#include "geometry/plane_tree.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace monge {
namespace {

constexpr int kMost = PlaneTree::kMostDimensions;
constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN(), kMargin = 0x1p-48;
constexpr std::size_t kLeavesPerTask = 512;

using Coordinates = PlaneTree::Coordinates;

// Least squares by elimination. An axis along which the points hardly vary gets no slope.
Coordinates solve_normal_equations(std::array<Coordinates, kMost> gram, Coordinates sums, int dim) {
  double trace = 1e-300;
  for (int k = 0; k < dim; ++k) trace += gram[k][k];
  for (int k = 0; k < dim; ++k) gram[k][k] += 1e-9 * trace;
  for (int k = 0; k < dim; ++k) {
    for (int row = 0; row < dim; ++row) {
      if (row == k) continue;
      const double factor = gram[row][k] / gram[k][k];
      for (int column = k; column < dim; ++column) gram[row][column] -= factor * gram[k][column];
      sums[row] -= factor * sums[k];
    }
  }
  for (int k = 0; k < dim; ++k) {
    sums[k] /= gram[k][k];
    if (!std::isfinite(sums[k])) sums[k] = 0;
  }
  return sums;
}

}  // namespace

PlaneTree::PlaneTree(const PointSet& points, std::vector<int> order, View potentials,
                     const Context& context)
    : dim_(points.dim), order_(std::move(order)) {
  const std::size_t leaves = (order_.size() + kLeafPoints - 1) / kLeafPoints;
  const auto in_parallel = [&](std::size_t count, std::size_t per_task, auto task) {
    context.parallel_for((count + per_task - 1) / per_task, 30.0 * points.size, [&](std::size_t t) {
      for (std::size_t k = t * per_task; k < std::min(count, (t + 1) * per_task); ++k) task(k);
    });
  };
  levels_.emplace_back(leaves * stride(0));
  in_parallel(leaves, kLeavesPerTask, [&](std::size_t leaf) {
    for (int slot = 0; slot < kLeafPoints; ++slot) {
      const std::size_t place = leaf * kLeafPoints + slot;
      const int j = order_[std::min(place, order_.size() - 1)];
      double* target = &levels_[0][leaf * stride(0) + slot];
      const bool present = place < order_.size() && potentials[j] > -kInfinity;
      target[0] = present ? -potentials[j] - kMargin * std::abs(potentials[j]) : kAbsent;
      for (int k = 0; k < dim_; ++k) target[(1 + k) * kLeafPoints] = points[j][k];
    }
  });
  for (std::size_t span = 1; span < leaves; span *= kBranches) {
    const std::size_t children = (leaves + span - 1) / span;
    Aligned<double> nodes((children + kBranches - 1) / kBranches * stride(1), kAbsent);
    in_parallel(children, std::max<std::size_t>(kLeavesPerTask / span, 1), [&](std::size_t child) {
      fit(child * span, std::min((child + 1) * span, leaves),
          &nodes[child / kBranches * stride(1) + child % kBranches]);
    });
    levels_.push_back(std::move(nodes));
  }
}

void PlaneTree::fit(std::size_t first_leaf, std::size_t last_leaf, double* child) const {
  // Visits the offset of each point from `origin`, and its |offset|^2 - potential.
  const auto for_points = [&](const Coordinates& origin, std::size_t step, auto visit) {
    for (std::size_t leaf = first_leaf; leaf < last_leaf; leaf += step) {
      const double* data = &levels_[0][leaf * stride(0)];
      for (int slot = 0; slot < kLeafPoints; ++slot) {
        if (std::isnan(data[slot])) continue;
        Coordinates offset{};
        double height = data[slot];
        for (int k = 0; k < dim_; ++k) {
          offset[k] = data[(1 + k) * kLeafPoints + slot] - origin[k];
          height += offset[k] * offset[k];
        }
        visit(offset, height);
      }
    }
  };
  Coordinates low, high, centre{};
  low.fill(kInfinity), high.fill(-kInfinity);
  for_points(centre, 1, [&](const Coordinates& y, double) {
    for (int k = 0; k < kMost; ++k)
      low[k] = std::min(low[k], y[k]), high[k] = std::max(high[k], y[k]);
  });
  if (low[0] > high[0]) return;
  for (int k = 0; k < dim_; ++k) centre[k] = low[k] / 2 + high[k] / 2;

  // Any slope gives a true bound, so a sample of the points may choose it.
  std::array<Coordinates, kMost> gram{};
  Coordinates sums{}, mean{};
  double count = 0, first = 0, rise = 0;
  for_points(centre, (last_leaf - first_leaf) / 16 | 1, [&](const Coordinates& v, double height) {
    if (count++ == 0) first = height;
    rise += height - first;
    for (int k = 0; k < kMost; ++k) {
      mean[k] += v[k], sums[k] += v[k] * (height - first);
      for (int l = 0; l < kMost; ++l) gram[k][l] += v[k] * v[l];
    }
  });
  for (int k = 0; k < dim_ && count > 0; ++k) {
    sums[k] -= mean[k] * rise / count;
    for (int l = 0; l < dim_; ++l) gram[k][l] -= mean[k] * mean[l] / count;
  }
  Coordinates slope = solve_normal_equations(gram, sums, dim_);

  double floor = kInfinity, tilt = 0;
  for (int k = 0; k < dim_; ++k) {
    const double source = centre[k] + slope[k] / 2;
    const double width = 2 * (1 + kMargin) * std::max(high[k] - centre[k], centre[k] - low[k]);
    slope[k] = 2 * (source - centre[k]);  // as rounded
    tilt += width * (std::abs(slope[k]) + width);
    child[(1 + 3 * k) * kBranches] = centre[k];
    child[(2 + 3 * k) * kBranches] = source;
    child[(3 + 3 * k) * kBranches] = width;
  }
  for_points(centre, 1, [&](const Coordinates& v, double height) {
    floor = std::min(floor, height - std::inner_product(v.begin(), v.end(), slope.begin(), 0.0));
  });
  child[0] = floor - kMargin * (std::abs(floor) + tilt);
}

}  // namespace monge
