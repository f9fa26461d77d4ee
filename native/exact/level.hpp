// A transport problem with integer masses, as the exact solvers see it.
#pragma once

#include <algorithm>

#include "exact/simplex/spanning_tree.hpp"
#include "geometry/geometry.hpp"

namespace monge {

// The integer that stands for all the mass.
inline constexpr double kTotalUnits = 0x1p60;

template <class Masses>
bool are_equal(const Masses& masses) {
  return std::ranges::count(masses, masses[0]) == std::ssize(masses);
}

// Both sides have the same total, up to `slack`, once the spare masses are taken off.
struct Level {
  GeometryPtr geometry;
  std::vector<Mass> a, b;  // positive
  Mass slack = 0;
  // Partial transport: how much of each side stays where it is.
  Mass spare_a = 0, spare_b = 0;

  bool partial() const { return spare_a > 0 || spare_b > 0; }
};

struct Duals {
  Vector f, g;  // an empty one is unknown
  // Partial transport: the most that a potential may be, as staying costs nothing.
  double f_cap = kInfinity, g_cap = kInfinity;
  // Whether to move the potentials no further than they must go, at some cost in time.
  bool cautious = false;

  static Duals from_nothing() { return {{}, {}, kInfinity, kInfinity, true}; }
};

struct Shipment {
  int row, column;
  Mass mass;
  double cost;
};

struct LevelSolution {
  Duals duals;
  std::vector<Shipment> shipments;
  Mass undelivered = 0;
  std::int64_t pivots = 0;
  bool finished = true;  // false when the pivots ran out
};

}  // namespace monge
