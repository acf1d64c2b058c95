// One network in training: its settings and everything that a checkpoint must hold.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace pinnfleet {

struct RunSettings {
  std::uint64_t seed = 0;
  int steps = 0;
  int penalty = -1;  // an index into Problem::penalised, or -1 for none
  double span = 1;
  double time_scale = 1;  // the network's input is (t - t_start) / time_scale
  double learning_rate = 1e-3;
  double c0 = 1;
  double gamma = 0.5;
};

// How a run's span is cut into panels for spectral evaluation.
struct Mesh {
  static constexpr int max_panels = 51;

  int panels = 0;                             // 0 while the network is evaluated directly
  int dense = 0;                              // 1 while the residual is so small that rounding calls for many nodes
  std::array<float, 2> adjoint_floors{};      // low envelopes of the mean squared adjoint, plain and weighted
  std::array<float, max_panels + 1> edges{};  // as shares of the span
  std::array<float, max_panels> excess{};     // each panel's squared error over what is allowed, at the last check
};

// The terms of the loss before update number `step`; they add up to the loss.
struct LossSample {
  int step = 0;
  int nodes = 0;  // how many spectral nodes stood in for the points; 0 for direct evaluation
  double initial = 0;
  double residual = 0;
  double penalty = 0;  // with its coefficient

  [[nodiscard]] constexpr double total() const { return initial + residual + penalty; }
};

// A run ends with one more sample, at step == steps, from direct evaluation of its final weights. A run that
// diverges ends with the first sample that is not finite.
constexpr int max_history = 102;

enum class RunStatus { training, finished, diverged };

struct Run {
  RunSettings settings;
  std::vector<double> uniforms;  // for the loss programs; the backend sets entry 0 to the penalty's coefficient

  RunStatus status = RunStatus::training;
  int step = 0;                        // updates done
  std::vector<double> weights;         // in NetworkShape's order; float32 values convert exactly
  std::vector<double> adam_m, adam_v;  // likewise; empty means zeros
  Mesh mesh;
  std::vector<LossSample> history;
};

}  // namespace pinnfleet
