// Nearest neighbours: among a few dozen points by trying every pair, and among more by boxes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kNearestPadding = 32;
inline constexpr int kBoxDim = 6, kBoxBranches = 16, kQueriesAtOnce = 64;

// Points or boxes side by side, by coordinate.
template <class T>
struct alignas(64) Corners {
  T at[kBoxDim][kBoxBranches];
};

// Node i of a level bounds nodes kBoxBranches * i and on of the level below, and level 0 bounds the
// leaves. The last level is one node. An unused box has infinite corners.
template <class T>
struct NestedBoxes {
  struct Node {
    Corners<T> low, high;
  };
  const Corners<T>* leaves;
  const Node* levels[8];
  int n_levels;
};

// A query, and a node or a leaf that may hold its nearest point.
struct Visit {
  std::uint32_t query, box;
};

template <class T>
struct NearestKernels {
  // `queries` holds three rows of `width` coordinates, a multiple of kNearestPadding. Each of the
  // `count` targets is three coordinates and minus half their squared norm. Ties go to the first.
  void (*find)(const T* queries, int width, const T* targets, int count, T* nearest);
  // For up to kQueriesAtOnce queries of kBoxDim coordinates, writes the place of the nearest among
  // the leaves' points. If `has_guesses`, the places are those of near points to begin with. Each
  // of the two lists has room for every query with every leaf, and for kBoxBranches visits more.
  void (*search)(const NestedBoxes<T>& boxes, const T* queries, int count, bool has_guesses,
                 std::uint32_t* places, Visit* visits, Visit* next_visits);
};

MONGE_DISPATCH(NearestKernels, nearest_kernels)

}  // namespace monge
