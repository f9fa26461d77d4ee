#include "clouds/farthest_points.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "clouds/spatial_order.hpp"
#include "kernels/distances.hpp"

namespace monge {
namespace {

constexpr std::size_t kSmallestBox = 32, kPicksAPoll = 16;

// About √n boxes of as many points. Each knows the widest gap between one of its points and the
// chosen ones, so that a newly chosen point passes over every box that lies farther from it.
class Gaps {
 public:
  // `gap` is a squared distance.
  struct Farthest {
    double gap;
    std::uint32_t row;
  };

  Gaps(View points, std::size_t dim, std::size_t axis)
      : points_(points),
        dim_(dim),
        axis_(axis),
        size_(std::max(std::bit_floor(std::size_t(std::sqrt(points.size() / dim))), kSmallestBox)),
        rows_(spatial_order(std::vector<float>(points.begin(), points.end()), dim, size_)) {
    const std::size_t n_boxes = (rows_.size() + size_ - 1) / size_;
    rows_.resize(n_boxes * size_, rows_.back());
    width_ = round_up(int(n_boxes), kDistancePadding);
    coordinates_.resize(rows_.size() * dim);
    gaps_.assign(rows_.size(), kInfinity);
    lows_.assign(width_ * dim, 0.0), highs_.assign(width_ * dim, 0.0);
    widest_.assign(width_, -1.0);
    std::fill_n(widest_.begin(), n_boxes, kInfinity);
    farthest_.resize(n_boxes), boxes_.resize(width_), places_.resize(size_);
    for (std::size_t box = 0; box < n_boxes; ++box) {
      for (std::size_t k = 0; k < dim; ++k) {
        double low = kInfinity, high = -kInfinity, *line = &coordinates_[(box * dim + k) * size_];
        for (std::size_t i = 0; i < size_; ++i) {
          line[i] = at(rows_[box * size_ + i], k);
          low = std::min(low, line[i]), high = std::max(high, line[i]);
        }
        lows_[k * width_ + box] = low, highs_[k * width_ + box] = high;
      }
    }
  }

  // The point that is farthest once this one is chosen too.
  Farthest choose(std::size_t row) {
    const double* site = &points_[row * dim_];
    const int n_near = kernels_.boxes_within(lows_.data(), highs_.data(), int(width_), int(dim_),
                                             site, widest_.data(), boxes_.data());
    for (const std::size_t box : std::span(boxes_).first(n_near)) {
      widest_[box] = kernels_.shorten(&coordinates_[box * dim_ * size_], int(size_), int(dim_),
                                      site, &gaps_[box * size_]);
      farthest_[box] = kUnknown;
    }
    const int n_tied = kernels_.greatest(widest_.data(), int(width_), boxes_.data());
    return {widest_[boxes_[0]],
            first_of(std::span(boxes_).first(n_tied), [&](int box) { return farthest_in(box); })};
  }

 private:
  static constexpr std::uint32_t kUnknown = UINT32_MAX;

  double at(std::size_t row, std::size_t k) const { return points_[row * dim_ + k]; }

  template <class RowOf>
  std::uint32_t first_of(std::span<const int> tied, RowOf row_of) {
    std::uint32_t first = row_of(tied[0]);
    for (const int one : tied.subspan(1)) {
      const std::uint32_t row = row_of(one);
      if (std::pair(at(row, axis_), row) < std::pair(at(first, axis_), first)) first = row;
    }
    return first;
  }

  std::uint32_t farthest_in(std::size_t box) {
    if (farthest_[box] != kUnknown) return farthest_[box];
    const int n_tied = kernels_.greatest(&gaps_[box * size_], int(size_), places_.data());
    return farthest_[box] = first_of(std::span(places_).first(n_tied),
                                     [&](int place) { return rows_[box * size_ + place]; });
  }

  const DistanceKernels<double>& kernels_ = distance_kernels<double>();
  const View points_;
  const std::size_t dim_, axis_, size_;
  // In the order of the boxes. The last row is repeated to fill the last box.
  std::vector<std::uint32_t> rows_;
  Aligned<double> coordinates_, gaps_;
  // By box, padded to `width_` with boxes whose gap is negative.
  std::size_t width_;
  Aligned<double> lows_, highs_, widest_;
  std::vector<std::uint32_t> farthest_;
  std::vector<int> boxes_, places_;
};

std::size_t longest_side(View points, std::size_t dim) {
  const Vector sides = tabulate(dim, [&](std::size_t k) {
    double low = kInfinity, high = -kInfinity;
    for (; k < points.size(); k += dim)
      low = std::min(low, points[k]), high = std::max(high, points[k]);
    return high - low;
  });
  return std::ranges::max_element(sides) - sides.begin();
}

std::size_t first_point(View points, std::size_t dim, std::size_t axis, bool outermost) {
  std::size_t first = 0;
  std::pair best(kInfinity, kInfinity);
  for (std::size_t row = 0; row * dim < points.size(); ++row) {
    const View point = points.subspan(row * dim, dim);
    const double squared = std::inner_product(point.begin(), point.end(), point.begin(), 0.0);
    if (const std::pair own(outermost ? -squared : squared, point[axis]); own < best)
      best = own, first = row;
  }
  return first;
}

}  // namespace

std::vector<std::int64_t> farthest_points(View points, std::size_t dim, std::size_t axis,
                                          std::size_t first, std::size_t count,
                                          const Context& context) {
  Gaps gaps(points, dim, axis);
  std::vector<std::int64_t> chosen;
  for (Gaps::Farthest next{kInfinity, std::uint32_t(first)}; chosen.size() < count && next.gap > 0;
       next = gaps.choose(next.row)) {
    if (chosen.size() % kPicksAPoll == 0) context.poll();
    chosen.push_back(next.row);
  }
  return chosen;
}

std::vector<std::int64_t> farthest_around(View given, View center, bool outermost,
                                          std::size_t count, const Context& context) {
  const std::size_t dim = center.size();
  Aligned<double> points(given.size());
  for (std::size_t i = 0; i < given.size(); i += dim) {
    for (std::size_t k = 0; k < dim; ++k) points[i + k] = given[i + k] - center[k];
  }
  const std::size_t axis = longest_side(points, dim);
  return farthest_points(points, dim, axis, first_point(points, dim, axis, outermost), count,
                         context);
}

}  // namespace monge
