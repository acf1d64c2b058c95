// The room that Op::growth needs.
#pragma once

namespace pinnfleet {

constexpr int max_growth_states = 16;

// The gate, the matrix, then workspace.
constexpr int growth_slots(int n) { return 1 + n * n; }

}  // namespace pinnfleet
