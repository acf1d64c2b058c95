// A model as the first-order system u' = f(t, u), compiled.
//
// The inputs of each program are t, then the state. Its uniforms are Scenario::parameters.
#pragma once

#include "kernels/program.hpp"
#include "systems/model.hpp"

namespace pinnfleet {

// f: an output for each state.
Program rate_program(const Model& model);
// J = ∂f/∂u, by rows.
Program jacobian_program(const Model& model);
// An output for each of Model::aux.
Program aux_program(const Model& model);

}  // namespace pinnfleet
