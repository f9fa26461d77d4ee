// An entropic solve for a step on the way, whose answer need not be checked.
#pragma once

#include "support/context.hpp"
#include "support/problem.hpp"

namespace monge {

struct RoughStep {
  Vector f, g;   // the plan's rows have the right sums
  Vector means;  // [rows][channels], of the values under each row of the plan
};

// For a balanced problem of total mass 1, and values[columns][channels]. From good potentials g it
// takes a few passes, in single precision where the tolerance allows.
RoughStep take_rough_step(const Problem& problem, View values, int channels,
                          const Context& context);

}  // namespace monge
