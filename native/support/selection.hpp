// The smallest few of many integers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace monge {

// As std::nth_element, which loses most of its time to branches that cannot be predicted.
// It is quick if no two keys are equal.
inline void put_smallest_first(std::span<std::uint64_t> keys, std::size_t count) {
  using Key = std::uint64_t;
  constexpr int kMostPivots = 40;  // random ones need about a dozen
  for (int pivots = 0; count > 0 && count < keys.size(); ++pivots) {
    if (pivots == kMostPivots) {
      std::ranges::nth_element(keys, keys.begin() + count);
      return;
    }
    const Key a = keys[keys.size() / 4], b = keys[keys.size() / 2], c = keys.back();
    const Key middle = std::max(std::min(a, b), std::min(std::max(a, b), c));
    const Key pivot = keys.size() == 2 ? std::max(a, b) : middle;
    std::size_t smaller = 0;
    for (Key& key : keys) {
      const Key own = key;
      key = keys[smaller];
      keys[smaller] = own;
      smaller += own < pivot;
    }
    keys = count <= smaller ? keys.first(smaller) : keys.subspan(smaller);
    if (count > smaller) count -= smaller;
  }
}

}  // namespace monge
