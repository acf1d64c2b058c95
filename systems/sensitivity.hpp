// A model's derivatives in its state and in chosen parameters, which are indices into Model::parameters.
//
// The inputs of each program are t, the state, then the chosen parameters. Its uniforms are Scenario::parameters.
#pragma once

#include <span>

#include "kernels/program.hpp"
#include "systems/model.hpp"

namespace pinnfleet {

// For each entry of f, its gradient in the state and the chosen parameters.
Program rate_gradient_program(const Model& model, std::span<const int> chosen);

// For each quantity, its value and then such a gradient. Quantities count through the states, then through Model::aux.
Program quantity_program(const Model& model, std::span<const int> quantities, std::span<const int> chosen);

// Whether f has a step or a branch whose place depends on the state or a chosen parameter. Gradients miss its moving.
bool has_moving_switch(const Model& model, std::span<const int> chosen);

}  // namespace pinnfleet
