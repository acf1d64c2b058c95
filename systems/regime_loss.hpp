// A model of which one parameter differs between trajectories, as programs for kernels/regimes.
#pragma once

#include <vector>

#include "kernels/program.hpp"
#include "systems/model.hpp"

namespace pinnfleet {

struct ModelFamily {
  Model model;
  Scenario scenario;  // gives t_start and the other parameters
  int parameter = 0;  // among Model::parameters
};

// How a generator's outputs meet the equations and the data. Output v gives variable v as offset + scale·output.
struct RegimeLoss {
  std::vector<int> observed;            // the states that the data hold, in rising order
  std::vector<double> offsets, scales;  // for each state; the objective divides a state's error by its scale
  double rate = 1;                      // the objective divides the residual of order m by scale·rateᵐ
  bool derivatives = false;             // whether it fits all observed states, and not only the scored ones
  // Adds an output for each derivative of each variable up to its order, trained to equal that derivative. If all
  // states are observed, the derivative of a first-order variable is also fitted to f(t, data).
  bool sobolev = false;
};

// The states over which the data error is averaged: of each variable, the lowest derivative that is observed.
std::vector<int> scored_states(const Model& model, const std::vector<int>& observed);

// Laid out as kernels/regimes/launch.hpp says. The residual and the data error are in the model's own units.
Program regime_loss_program(const ModelFamily& family, const RegimeLoss& loss);
// For regimes::Integration.
Program regime_rate_program(const ModelFamily& family);

}  // namespace pinnfleet
