// The two views of an undirected graph that the algorithms take.
#pragma once

#include <cstdint>

#include "support/arrays.hpp"

namespace monge::graphs {

// Compressed rows, with each edge in the rows of both its ends.
struct Adjacency {
  std::span<const std::int64_t> starts;
  std::span<const int> neighbors;
  View weights;

  int size() const { return int(starts.size()) - 1; }
};

// Each edge once.
struct Edges {
  std::span<const int> tails, heads;
  View values;
};

}  // namespace monge::graphs
