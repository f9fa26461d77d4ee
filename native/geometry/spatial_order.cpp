#include "geometry/spatial_order.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "support/sums.hpp"

namespace monge {
namespace {

struct Keyed {
  double key;
  int index;
};

// Judged on a few dozen of the points.
int widest_axis(const PointSet& points, std::span<const Keyed> cell) {
  const std::size_t stride = cell.size() / 32 + 1;
  int widest = 0;
  double greatest = 0;
  for (int k = 0; k < points.dim; ++k) {
    double low = kInfinity, high = -kInfinity;
    for (std::size_t i = 0; i < cell.size(); i += stride) {
      low = std::min(low, points[cell[i].index][k]);
      high = std::max(high, points[cell[i].index][k]);
    }
    if (high - low > greatest) greatest = high - low, widest = k;
  }
  return widest;
}

// Returns the size of the first part.
std::size_t halve(const PointSet& points, std::span<Keyed> cell) {
  const int axis = widest_axis(points, cell);
  for (Keyed& point : cell) point.key = points[point.index][axis];
  const std::size_t half = std::bit_floor(cell.size() - 1);
  std::ranges::nth_element(cell, cell.begin() + half, {}, &Keyed::key);
  return half;
}

void split(const PointSet& points, std::span<Keyed> cell) {
  if (cell.size() <= 4) return;
  const std::size_t half = halve(points, cell);
  split(points, cell.first(half));
  split(points, cell.subspan(half));
}

// In a k-d order the points of a short run lie about as close together in one axis as in another,
// and far closer than the whole cloud. Rows of pixels, or points sorted by one axis, do not.
bool seems_sorted(const PointSet& points) {
  constexpr int kRun = 64, kSamples = 32;
  const int runs = points.size / kRun;
  if (runs < kSamples) return false;
  const auto span_of = [&](int first, int step) {
    double squares = 0;
    for (int k = 0; k < points.dim; ++k) {
      double low = kInfinity, high = -kInfinity;
      for (int i = 0; i < kRun; ++i) {
        low = std::min(low, points[first + i * step][k]);
        high = std::max(high, points[first + i * step][k]);
      }
      squares += (high - low) * (high - low);
    }
    return squares;
  };
  const double expected = span_of(0, runs) * std::pow(runs, -2.0 / points.dim);
  int compact = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    compact += span_of(int(std::int64_t(sample) * runs / kSamples) * kRun, 1) < 4 * expected;
  }
  return 2 * compact > kSamples;
}

}  // namespace

void sort_spatially(const PointSet& points, std::span<int> indices, const Context& context) {
  constexpr std::size_t kTask = 8192;
  std::vector<Keyed> all(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) all[i] = {0, indices[i]};
  // The cells of one size are the aligned runs of that size, so each size is one parallel step.
  for (std::size_t size = std::max(std::bit_ceil(all.size()), kTask); size >= kTask; size /= 2) {
    context.parallel_for((all.size() + size - 1) / size, 20.0 * all.size(), [&](std::size_t k) {
      const auto cell = std::span(all).subspan(k * size, std::min(size, all.size() - k * size));
      if (size == kTask) return split(points, cell);
      if (cell.size() > size / 2) halve(points, cell);
    });
  }
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = all[i].index;
}

std::vector<int> spatial_order(const PointSet& points, const Context& context) {
  std::vector<int> order(points.size);
  std::iota(order.begin(), order.end(), 0);
  if (!seems_sorted(points)) sort_spatially(points, order, context);
  return order;
}

PointSetPtr run_centroids(const PointSet& points, View weights, int run) {
  Vector centers(std::size_t((points.size + run - 1) / run) * points.dim, 0.0);
  for (int first = 0; first < points.size; first += run) {
    const int count = std::min(run, points.size - first);
    const double mass = total(weights.subspan(first, count));
    double* center = &centers[std::size_t(first / run) * points.dim];
    for (int i = first; i < first + count; ++i) {
      for (int k = 0; k < points.dim; ++k) center[k] += weights[i] / mass * points[i][k];
    }
  }
  return std::make_shared<PointSet>(std::move(centers), points.dim);
}

}  // namespace monge
