#include "exact/share_out.hpp"

#include <algorithm>

namespace monge {

std::vector<Shipment> share_out(std::span<const Shipment> shipments, int Shipment::* end,
                                std::span<const int> group_of, std::span<const Mass> masses) {
  std::vector<int> filling(std::ranges::max(group_of) + 1, -1), next(group_of.size());
  for (int i = int(group_of.size()); i-- > 0;) {
    next[i] = filling[group_of[i]];
    filling[group_of[i]] = i;
  }
  std::vector<Mass> room(masses.begin(), masses.end());
  std::vector<Shipment> shared;
  shared.reserve(shipments.size() + masses.size());
  for (const Shipment& whole : shipments) {
    int& member = filling[whole.*end];
    for (Mass left = whole.mass; left > 0 && member >= 0;) {
      Shipment& part = shared.emplace_back(whole);
      part.*end = member;
      part.mass = std::min(left, room[member]);
      left -= part.mass;
      if ((room[member] -= part.mass) == 0) member = next[member];
    }
  }
  return shared;
}

}  // namespace monge
