// From a plan between groups of equal points to one between the points.
#pragma once

#include "exact/level.hpp"

namespace monge {

// Gives each group's shipments to its members, filling one after another, so that a member adds at
// most one shipment. `end` says which end of a shipment is the group; `group_of` and `masses` have
// an entry for each member.
std::vector<Shipment> share_out(std::span<const Shipment> shipments, int Shipment::* end,
                                std::span<const int> group_of, std::span<const Mass> masses);

}  // namespace monge
