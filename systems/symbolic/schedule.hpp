// Orders instructions so that few values are alive at once, and gives each value a slot.
#pragma once

#include <vector>

#include "kernels/program.hpp"

namespace pinnfleet::symbolic {

// An instruction that defines a value of its own. Operands k ≥ 0 name the value of step k, and the others uniforms.
struct Step {
  Op op = Op::copy;
  std::vector<int> operands;
  int index = 0;       // where a table starts, or the size of Op::growth's matrix
  int slot = -1;       // where the value must lie, if it is an input or belongs to Op::growth's block
  bool given = false;  // an input or a result of Op::growth, which takes no code
};

// Fills in the program's code, outputs and slot count. The inputs are the first steps.
void schedule(const std::vector<Step>& steps, const std::vector<int>& outputs, Program& program);

}  // namespace pinnfleet::symbolic
