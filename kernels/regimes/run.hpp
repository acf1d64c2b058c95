// One seed of a method in training: its settings and everything that a checkpoint must hold.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/run.hpp"

namespace pinnfleet::regimes {

// The loss is data + alpha·physics + beta·metric.
struct Objective {
  double alpha = 1;
  double beta = 0.1;
  double margin = 0.2;  // of the triplet loss
};

// The step that follows `step` others. Terms that its phase leaves out are zero.
struct StepSample {
  int step = 0;
  double loss = 0;
  double metric = 0;
  double gradient_norm = 0;  // over the weights that the step updates, before clipping
};

struct Record {
  static constexpr int history_size = 128;

  std::uint64_t seed = 0;
  Objective objective;
  RunStatus status = RunStatus::training;
  int step = 0;
  std::array<int, 2> updates{};  // Adam's counts, for the weights before the generator's and for those
  // Welford's sums over the gradient norms of all steps.
  double norm_mean = 0;
  double norm_squares = 0;
  int history_count = 0;
  std::array<StepSample, history_size> history{};

  [[nodiscard]] double norm_variance() const { return step > 1 ? norm_squares / (step - 1) : 0; }
};

struct RegimeRun {
  Record record;
  std::vector<double> weights;         // Design::size() of them
  std::vector<double> adam_m, adam_v;  // likewise; empty means zeros
};

}  // namespace pinnfleet::regimes
