#include "clouds/box_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "clouds/spatial_order.hpp"
#include "support/arrays.hpp"

namespace monge {
namespace {

// Four at a time, which the compiler would not dare by itself.
template <class Combine>
float fold(const float (&values)[kBoxBranches], Combine combine) {
  using Four = float __attribute__((vector_size(16)));
  const auto parts = std::bit_cast<std::array<Four, 4>>(values);
  const Four four = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
  return combine(combine(four[0], four[1]), combine(four[2], four[3]));
}

}  // namespace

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
        node.low.at[k][child % kBoxBranches] =
            fold(low.at[k], [](auto a, auto b) { return a < b ? a : b; });
        node.high.at[k][child % kBoxBranches] =
            fold(high.at[k], [](auto a, auto b) { return a > b ? a : b; });
      }
    }
    boxes_.levels[boxes_.n_levels++] = levels_.emplace_back(std::move(level)).data();
  }
}

void BoxTree::search(std::span<const float> queries, std::vector<std::uint32_t>& places) const {
  const bool has_guesses = !places.empty();
  places.resize(queries.size() / kDim);
  const std::size_t room = kQueriesAtOnce * leaves_.size() + kBoxBranches;
  Aligned<Visit> visits(2 * room);
  for (std::size_t first = 0; first < places.size(); first += kQueriesAtOnce) {
    const int count = int(std::min<std::size_t>(kQueriesAtOnce, places.size() - first));
    nearest_kernels<float>().search(boxes_, &queries[first * kDim], count, has_guesses,
                                    &places[first], &visits[0], &visits[room]);
  }
}

}  // namespace monge
