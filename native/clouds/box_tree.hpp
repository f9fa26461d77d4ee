// Nearest neighbours among points of a surface, each a position and a scaled normal.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/nearest.hpp"

namespace monge {

// Boxes nested sixteen to a box. Unlike the cells of a k-d tree they hug the surface, so that a
// query far from it is still quick, and the sixteen are measured at once.
class BoxTree {
 public:
  static constexpr int kDim = kBoxDim;

  // `points` has at least one row of kDim finite coordinates.
  explicit BoxTree(std::span<const float> points);
  BoxTree(const BoxTree&) = delete;
  BoxTree(BoxTree&&) = default;

  // The same rows at new places. It stays quick while neighbours stay neighbours.
  void move_to(std::span<const float> points);

  // For each row of kDim coordinates, the place of the nearest point. `places` is empty, or holds
  // the answers to like queries, which save time.
  void search(std::span<const float> queries, std::vector<std::uint32_t>& places) const;
  std::size_t row_at(std::uint32_t place) const { return rows_[place]; }

 private:
  using Node = NestedBoxes<float>::Node;

  // Rows in the order of the leaves. The last is repeated to fill the last leaf.
  std::vector<std::uint32_t> rows_;
  std::vector<Corners<float>> leaves_;
  std::vector<std::vector<Node>> levels_;
  NestedBoxes<float> boxes_{};  // points into the two above
};

}  // namespace monge
