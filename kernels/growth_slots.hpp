// The room that Op::growth needs.
#pragma once

namespace pinnfleet {

constexpr int max_growth_states = 16;

// The gate, the matrix, then the workspace of kernels/math/schur.hpp: 2n + 2 rows of n complex numbers.
constexpr int growth_slots(int n) { return 1 + n * n + 2 * n * (2 * n + 2); }

}  // namespace pinnfleet
