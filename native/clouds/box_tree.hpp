// Nearest neighbours among points of a surface, each a position and a scaled normal.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace monge {

// Boxes nested eight to a box. Unlike the cells of a k-d tree they hug the surface, so that a
// query far from it is still quick, and the eight are measured at once.
class BoxTree {
 public:
  static constexpr int kDim = 6;

  // `points` has at least one row of kDim finite coordinates.
  explicit BoxTree(std::span<const float> points);
  // The row that is nearest to the kDim coordinates at `query`.
  std::int64_t nearest(const float* query) const;

 private:
  static constexpr int kBranches = 8;
  using Lanes = std::array<float, kBranches>;
  using Corners = std::array<Lanes, kDim>;
  struct Boxes {
    Corners low, high;
  };
  struct Best {
    float squared;
    std::size_t place;
  };

  void search(const float* query, int level, std::size_t node, Best& best) const;

  // Rows in the order of the leaves. The last is repeated to fill the last leaf.
  std::vector<std::int64_t> rows_;
  std::vector<Corners> leaves_;
  // levels_[0] bounds the leaves, and the last level is one node. Unused boxes are empty.
  std::vector<std::vector<Boxes>> levels_;
};

}  // namespace monge
