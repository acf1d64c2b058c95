// A plain float64 reference for the loss, its gradient and Adam.
//
// It takes types and Philox's numbers from the product, and none of its math: derivatives come from power series and
// dual numbers, systems are written in C++, and eigenvalues are LAPACK's.
#pragma once

#include <span>
#include <vector>

#include "kernels/backend.hpp"
#include "systems/loss.hpp"
#include "tests/reference/systems.hpp"

namespace pinnfleet::oracle {

// All that defines a run, but for its weights.
struct Setup {
  System system;
  NetworkShape network;
  InitialCondition initial = InitialCondition::soft;
  Penalty penalty = Penalty::none;  // not custom; it stands in for settings.penalty
  Sampler sampler = Sampler::random;
  int points = 1;
  double t_start = 0;
  double eps = 0.01;
  RunSettings settings;
};

struct LossAndGradient {
  LossSample loss;
  std::vector<double> gradient;
};

// As times less t_start.
std::vector<double> collocation_points(const Setup& setup, int step);

LossAndGradient evaluate(const Setup& setup, std::span<const double> weights, int step);

// Trains `run` to its end, with a sample in its history for every step.
Run train(const Setup& setup, Run run);

}  // namespace pinnfleet::oracle
