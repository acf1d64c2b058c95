// Symbolic differentiation in reverse mode.
#pragma once

#include <vector>

#include "systems/symbolic/graph.hpp"

namespace pinnfleet::symbolic {

// The derivatives of `result` in the inputs 0 to `inputs` - 1. Steps have the derivative zero, and the branch that a
// selection does not take adds nothing, even where it is NaN.
std::vector<Expr> gradient(Expr result, int inputs);

}  // namespace pinnfleet::symbolic
