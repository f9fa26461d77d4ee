// Chance that depends on a pair alone, and so not on the threads or on the order of the work.
#pragma once

#include <cstdint>

namespace monge {

inline std::uint32_t scramble(int row, int column) {
  const std::uint64_t mixed =
      (std::uint64_t(row) << 32 | std::uint32_t(column)) * 0x9E3779B97F4A7C15;
  return std::uint32_t((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 32);
}

}  // namespace monge
