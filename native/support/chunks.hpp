// Work on long vectors, in pieces whose size does not depend on the number of threads.
#pragma once

#include <algorithm>

#include "support/context.hpp"

namespace monge {

inline constexpr std::size_t kChunk = 4096;

inline std::size_t chunk_count(std::size_t size) { return (size + kChunk - 1) / kChunk; }

// Calls task(begin, end) for each piece. `work` counts the operations for one element.
template <class Task>
void for_each_chunk(std::size_t size, double work, const Context& context, Task task) {
  if (size <= kChunk) return task(std::size_t{0}, size);
  context.parallel_for(chunk_count(size), work * double(size),
                       [&](std::size_t k) { task(k * kChunk, std::min(size, (k + 1) * kChunk)); });
}

}  // namespace monge
