#include "clouds/box_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace monge {
namespace {

constexpr float kFar = std::numeric_limits<float>::infinity();

struct Row {
  std::array<float, BoxTree::kDim> point;
  std::int64_t index;
};

// Splits across the widest axis, at powers of two, so that aligned runs of rows lie close together.
void arrange(std::span<Row> rows, std::size_t leaf_size) {
  if (rows.size() <= leaf_size) return;
  auto low = rows[0].point, high = low;
  for (std::size_t i = 0; i < rows.size(); i += 1 + rows.size() / 32) {
    for (int k = 0; k < BoxTree::kDim; ++k) {
      low[k] = std::min(low[k], rows[i].point[k]);
      high[k] = std::max(high[k], rows[i].point[k]);
    }
  }
  int axis = 0;
  for (int k = 1; k < BoxTree::kDim; ++k) {
    if (high[k] - low[k] > high[axis] - low[axis]) axis = k;
  }
  const std::size_t half = std::bit_floor(rows.size() - 1);
  std::nth_element(rows.begin(), rows.begin() + half, rows.end(),
                   [axis](const Row& a, const Row& b) { return a.point[axis] < b.point[axis]; });
  arrange(rows.first(half), leaf_size);
  arrange(rows.subspan(half), leaf_size);
}

}  // namespace

BoxTree::BoxTree(std::span<const float> points) {
  std::vector<Row> rows(points.size() / kDim);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(&points[i * kDim], kDim, rows[i].point.begin());
    rows[i].index = std::int64_t(i);
  }
  arrange(rows, kBranches);
  leaves_.resize((rows.size() + kBranches - 1) / kBranches);
  for (std::size_t place = 0; place < leaves_.size() * kBranches; ++place) {
    const Row& row = rows[std::min(place, rows.size() - 1)];
    rows_.push_back(row.index);
    for (int k = 0; k < kDim; ++k) leaves_[place / kBranches][k][place % kBranches] = row.point[k];
  }

  Boxes empty;
  for (int k = 0; k < kDim; ++k) {
    empty.low[k].fill(kFar);
    empty.high[k].fill(-kFar);
  }
  for (std::size_t count = leaves_.size(); count > 1; count = levels_.back().size()) {
    std::vector<Boxes> level((count + kBranches - 1) / kBranches, empty);
    for (std::size_t child = 0; child < count; ++child) {
      const Corners& low = levels_.empty() ? leaves_[child] : levels_.back()[child].low;
      const Corners& high = levels_.empty() ? leaves_[child] : levels_.back()[child].high;
      for (int k = 0; k < kDim; ++k) {
        level[child / kBranches].low[k][child % kBranches] = std::ranges::min(low[k]);
        level[child / kBranches].high[k][child % kBranches] = std::ranges::max(high[k]);
      }
    }
    levels_.push_back(std::move(level));
  }
}

std::int64_t BoxTree::nearest(const float* query) const {
  Best best{kFar, 0};
  search(query, int(levels_.size()) - 1, 0, best);
  return rows_[best.place];
}

void BoxTree::search(const float* query, int level, std::size_t node, Best& best) const {
  Lanes squared{};
  if (level < 0) {
    for (int k = 0; k < kDim; ++k) {
      for (int lane = 0; lane < kBranches; ++lane) {
        const float gap = leaves_[node][k][lane] - query[k];
        squared[lane] += gap * gap;
      }
    }
    for (int lane = 0; lane < kBranches; ++lane) {
      if (squared[lane] < best.squared) best = {squared[lane], node * kBranches + lane};
    }
    return;
  }
  const Boxes& boxes = levels_[level][node];
  for (int k = 0; k < kDim; ++k) {
    const float at = query[k];
    for (int lane = 0; lane < kBranches; ++lane) {
      const float low = boxes.low[k][lane], high = boxes.high[k][lane];
      const float below_high = at < high ? at : high;
      const float gap = (below_high > low ? below_high : low) - at;
      squared[lane] += gap * gap;
    }
  }
  for (;;) {
    int closest = 0;
    float least = squared[0];
    for (int lane = 1; lane < kBranches; ++lane) {
      closest = squared[lane] < least ? lane : closest;
      least = squared[lane] < least ? squared[lane] : least;
    }
    if (!(least < best.squared)) return;
    squared[closest] = kFar;
    search(query, level - 1, node * kBranches + closest, best);
  }
}

}  // namespace monge
