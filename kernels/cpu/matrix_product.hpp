// The trainer's blocked product in float64, for host code that is not compiled for each instruction set.
#pragma once

#include <array>
#include <cstddef>

namespace pinnfleet::cpu {

// A whole number of SIMD vectors on every processor.
struct alignas(64) NumberLine {
  static constexpr int length = 8;
  std::array<double, length> numbers;
};

// out[r] = Σ_k weights[k][r]·in[k], where each row of `in` and `out` has `lines` lines.
void multiply_lines(const double* weights, int rows, int depth, int lines, NumberLine* in, NumberLine* out);

}  // namespace pinnfleet::cpu
