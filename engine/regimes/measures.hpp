// The paper's measures of trained runs, and the floors that need no training.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "engine/regimes/methods.hpp"

namespace pinnfleet::regimes {

constexpr int residual_points = 10'000;

// NaN stands for what does not apply.
struct Scores {
  double physics_residual = NAN;
  double data_mse = NAN;
  double probe_mse = NAN;
};

// The parameter as a linear function of the latent code, fitted on the training set.
struct Probe {
  static constexpr int max_latent = 16;

  std::array<double, max_latent> weights{};
  double bias = NAN;

  [[nodiscard]] double operator()(std::span<const double> latent) const;
};

// A run that has ended, without its weights.
struct RunOutcome {
  Record record;
  Probe probe;
  Scores validation, test, between;
};

// A run that diverged gets no scores.
std::vector<RunOutcome> measure_runs(const Machine& machine, Learner& learner, const Design& design,
                                     const Experiment& experiment, std::span<const RegimeRun> runs);

// On the test set: the residual of the best constant, and the data error of each regime's mean training trajectory.
Scores measure_floors(const RegimeSettings& settings, const Experiment& experiment);

// The largest, over the observed states, of the RMS difference over the window, in standard deviations of the state.
// `states` lies as [sample][state].
double window_misfit(const Frame& frame, std::span<const double> window, std::span<const double> states);

}  // namespace pinnfleet::regimes
