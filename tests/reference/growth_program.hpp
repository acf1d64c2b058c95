// Op::growth as a program of its own, for its test and its benchmark.
#pragma once

#include <numeric>

#include "kernels/growth_slots.hpp"
#include "kernels/program.hpp"

namespace pinnfleet::oracle {

// From a gate and an n×n matrix to the growth and its gradient.
inline Program growth_program(int n) {
  Program program{1 + n * n, 0, growth_slots(n), {{Op::growth, 0, n, 0, 0}}, {}, {}, std::vector<int>(1 + n * n)};
  std::iota(program.outputs.begin(), program.outputs.end(), 0);
  return program;
}

}  // namespace pinnfleet::oracle
