// Storage for the arrays that grow with the length of the sequence.
#pragma once

#include "support/arrays.hpp"
#include "support/pages.hpp"

namespace monge::attention {

// Maps large arrays by themselves. Their memory then returns to the system when they are freed,
// which malloc does not promise, and huge pages make their reads in random order cheaper.
template <class T>
struct PageAllocator : AlignedAllocator<T> {
  static constexpr std::size_t kLarge = (std::size_t(8) << 20) / sizeof(T);

  PageAllocator() = default;
  template <class U>
  PageAllocator(const PageAllocator<U>&) {}

  T* allocate(std::size_t n) {
    if (n < kLarge) return AlignedAllocator<T>::allocate(n);
    return static_cast<T*>(map_pages(n * sizeof(T)));
  }
  void deallocate(T* values, std::size_t n) {
    if (n < kLarge) return AlignedAllocator<T>::deallocate(values, n);
    unmap_pages(values, n * sizeof(T));
  }
};

template <class T>
using Paged = std::vector<T, PageAllocator<T>>;

}  // namespace monge::attention
