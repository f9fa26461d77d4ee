#include "clouds/spatial_order.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "support/selection.hpp"

namespace monge {
namespace {

// A coordinate in the upper half and its row in the lower, so that no two are equal.
using Key = std::uint64_t;

constexpr std::size_t kRowsMeasured = 16;

Key key_of(float coordinate, std::uint32_t row) {
  const auto bits = std::bit_cast<std::uint32_t>(coordinate);
  return Key(bits ^ (-(bits >> 31) | 0x80000000u)) << 32 | row;
}

std::size_t widest_axis(std::span<const Key> keys, const float* points, std::size_t dim) {
  const std::size_t step = 1 + keys.size() / kRowsMeasured;
  std::size_t axis = 0;
  float widest = 0;
  for (std::size_t k = 0; k < dim; ++k) {
    float low = points[std::uint32_t(keys[0]) * dim + k], high = low;
    for (std::size_t i = step; i < keys.size(); i += step) {
      const float coordinate = points[std::uint32_t(keys[i]) * dim + k];
      low = std::min(low, coordinate);
      high = std::max(high, coordinate);
    }
    if (high - low > widest) widest = high - low, axis = k;
  }
  return axis;
}

void arrange(std::span<Key> keys, const float* points, std::size_t dim, std::size_t leaf_size) {
  if (keys.size() <= leaf_size) return;
  const float* column = points + widest_axis(keys, points, dim);
  for (Key& key : keys) key = key_of(column[std::uint32_t(key) * dim], std::uint32_t(key));
  const std::size_t half = std::bit_floor(keys.size() - 1);
  put_smallest_first(keys, half);
  arrange(keys.first(half), points, dim, leaf_size);
  arrange(keys.subspan(half), points, dim, leaf_size);
}

}  // namespace

std::vector<std::uint32_t> spatial_order(std::span<const float> points, std::size_t dim,
                                         std::size_t leaf_size) {
  if (points.size() / dim > UINT32_MAX) throw std::length_error("there are too many points");
  std::vector<Key> keys(points.size() / dim);
  std::iota(keys.begin(), keys.end(), 0);
  arrange(keys, points.data(), dim, leaf_size);
  return {keys.begin(), keys.end()};
}

}  // namespace monge
