// Finds the points y of least |x - y|^2 - potential(y) without looking at most of them.
#pragma once

#include <array>
#include <bit>
#include <cmath>

#include "geometry/points.hpp"
#include "kernels/planes.hpp"
#include "support/context.hpp"

namespace monge {

// Each node of the k-d order holds a plane that lies below |y - centre|^2 - potential(y) on its
// points. Under that plane the net cost is linear in y, so a corner of the node's box bounds it.
// The bound's error is of second order in the box's size, however steep the potential is.
class PlaneTree {
 public:
  static constexpr int kMostDimensions = 4;

  using Coordinates = std::array<double, kMostDimensions>;
  struct Box {
    Coordinates centre{}, half{};

    static Box around(const PointSet& points, std::span<const int> rows) {
      Box box;
      for (int k = 0; k < points.dim; ++k) {
        double low = kInfinity, high = -kInfinity;
        for (const int i : rows)
          low = std::min(low, points[i][k]), high = std::max(high, points[i][k]);
        box.centre[k] = low / 2 + high / 2, box.half[k] = high / 2 - low / 2;
      }
      return box;
    }
  };

  // `order` is the points' `spatial_order`. A potential of minus infinity hides its point.
  PlaneTree(const PointSet& points, std::vector<int> order, View potentials,
            const Context& context);

  // Calls visit(point, net) for every point whose net cost from x may be at most `limit`, the
  // promising ones first. `net` is never above the true one, and `visit` may lower `limit`.
  template <class Visit>
  void search(const double* x, const double& limit, Visit visit) const {
    descend(int(levels_.size()) - 1, 0, x, limit, visit);
  }

  // The point of least net cost from x, or -1 if all are hidden.
  std::pair<int, double> best(const double* x) const {
    std::pair found{-1, kInfinity};
    search(x, found.second, [&](int point, double net) { found = {point, net}; });
    return found;
  }

  // Calls visit(y, net from the box's centre, point) for every point that, from anywhere in the
  // box, may come within `depth` of a point at `anchor` whose net cost from the centre is `least`.
  // A node for which take_whole(its box) is true is not entered.
  template <class Whole, class Visit>
  void search_box(const Box& box, const double* anchor, double least, double depth,
                  Whole take_whole, Visit visit) const {
    const auto enter = [&](auto& self, int level, std::size_t node) -> void {
      double values[kLeafPoints];
      const double* data = &levels_[level][node * stride(level)];
      if (level == 0) {
        for (unsigned bits = kernels_.rivals(data, dim_, box.centre.data(), box.half.data(), anchor,
                                             least + depth, values);
             bits; bits &= bits - 1) {
          const int point = std::countr_zero(bits);
          const auto along = [&](int k) {
            return k < dim_ ? data[(1 + k) * kLeafPoints + point] : 0;
          };
          visit(Coordinates{along(0), along(1), along(2), along(3)}, values[point],
                order_[node * kLeafPoints + point]);
        }
        return;
      }
      for (unsigned bits = kernels_.bounds(data, dim_, box.centre.data(), kInfinity, values); bits;
           bits &= bits - 1) {
        const int child = std::countr_zero(bits);
        Box own;
        double gain = 0;
        for (int k = 0; k < dim_; ++k) {
          own.centre[k] = data[(1 + 3 * k) * kBranches + child];
          own.half[k] = data[(3 + 3 * k) * kBranches + child] / 2;
          gain += 2 * box.half[k] * (std::abs(own.centre[k] - anchor[k]) + own.half[k]);
        }
        if (values[child] - gain > least + depth || take_whole(own)) continue;
        self(self, level - 1, node * kBranches + child);
      }
    };
    enter(enter, int(levels_.size()) - 1, 0);
  }

 private:
  template <class Visit>
  void descend(int level, std::size_t node, const double* x, const double& limit,
               Visit& visit) const {
    double values[kLeafPoints];
    const double* data = &levels_[level][node * stride(level)];
    if (level == 0) {
      for (unsigned bits = kernels_.nets(data, dim_, x, limit, values); bits; bits &= bits - 1) {
        const int k = std::countr_zero(bits);
        if (values[k] <= limit) visit(order_[node * kLeafPoints + k], values[k]);
      }
      return;
    }
    for (unsigned bits = kernels_.bounds(data, dim_, x, limit, values); bits;) {
      int best = std::countr_zero(bits);
      for (unsigned rest = bits & (bits - 1); rest; rest &= rest - 1) {
        const int k = std::countr_zero(rest);
        best = values[k] < values[best] ? k : best;
      }
      if (values[best] > limit) return;
      descend(level - 1, node * kBranches + best, x, limit, visit);
      bits ^= 1u << best;
    }
  }

  std::size_t stride(int level) const {
    return level == 0 ? (1 + dim_) * kLeafPoints : (1 + 3 * dim_) * kBranches;
  }
  void fit(std::size_t first_leaf, std::size_t last_leaf, double* child) const;

  const PlaneKernels<double>& kernels_ = plane_kernels<double>();
  const int dim_;
  std::vector<int> order_;
  // The leaves, and then each level of nodes up to the root. What is absent has a floor of NaN.
  std::vector<Aligned<double>> levels_;
};

}  // namespace monge
