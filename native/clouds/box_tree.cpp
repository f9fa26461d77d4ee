#include "clouds/box_tree.hpp"

#include <algorithm>
#include <limits>

#include "clouds/spatial_order.hpp"

namespace monge {

BoxTree::BoxTree(std::span<const float> points) : rows_(spatial_order(points, kDim, kBoxBranches)) {
  leaves_.resize((rows_.size() + kBoxBranches - 1) / kBoxBranches);
  rows_.resize(leaves_.size() * kBoxBranches, rows_.back());
  move_to(points);
}

void BoxTree::move_to(std::span<const float> points) {
  levels_.clear();
  boxes_.n_levels = 0;
  for (std::size_t place = 0; place < rows_.size(); ++place) {
    const float* point = &points[std::size_t(rows_[place]) * kDim];
    Corners<float>& leaf = leaves_[place / kBoxBranches];
    for (int k = 0; k < kDim; ++k) leaf.at[k][place % kBoxBranches] = point[k];
  }
  boxes_.leaves = leaves_.data();

  Node unused;
  for (int k = 0; k < kDim; ++k) {
    std::ranges::fill(unused.low.at[k], std::numeric_limits<float>::infinity());
    std::ranges::fill(unused.high.at[k], -std::numeric_limits<float>::infinity());
  }
  for (std::size_t count = leaves_.size(); count > 1; count = levels_.back().size()) {
    std::vector<Node> level((count + kBoxBranches - 1) / kBoxBranches, unused);
    for (std::size_t child = 0; child < count; ++child) {
      const Corners<float>& low = levels_.empty() ? leaves_[child] : levels_.back()[child].low;
      const Corners<float>& high = levels_.empty() ? leaves_[child] : levels_.back()[child].high;
      Node& node = level[child / kBoxBranches];
      for (int k = 0; k < kDim; ++k) {
        float least = low.at[k][0], most = high.at[k][0];
        for (int lane = 1; lane < kBoxBranches; ++lane) {
          least = std::min(least, low.at[k][lane]);
          most = std::max(most, high.at[k][lane]);
        }
        node.low.at[k][child % kBoxBranches] = least;
        node.high.at[k][child % kBoxBranches] = most;
      }
    }
    boxes_.levels[boxes_.n_levels++] = levels_.emplace_back(std::move(level)).data();
  }
}

}  // namespace monge
