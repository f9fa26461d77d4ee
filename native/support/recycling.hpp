// Storage for the few large arrays of a solve, which the next solve can take over.
//
// malloc may hand them back to the system after each solve of a loop. The first touch of the pages
// that replace them then takes as long as a small solve itself.
#pragma once

#include "support/arrays.hpp"

namespace monge {

// Aligned to a cache line. Throws std::bad_alloc if there is no memory.
void* take_block(std::size_t bytes);
// Keeps the newest blocks, up to 32 MiB in all, and frees the others.
void return_block(void* block, std::size_t bytes);

template <class T>
struct RecyclingAllocator : AlignedAllocator<T> {
  RecyclingAllocator() = default;
  template <class U>
  RecyclingAllocator(const RecyclingAllocator<U>&) {}

  T* allocate(std::size_t n) { return static_cast<T*>(take_block(n * sizeof(T))); }
  void deallocate(T* values, std::size_t n) { return_block(values, n * sizeof(T)); }
};

template <class T>
using Recycled = std::vector<T, RecyclingAllocator<T>>;

}  // namespace monge
