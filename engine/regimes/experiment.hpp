// A job's trajectories, split into training, validation and test sets, and what is known of the training set.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "engine/regimes/trajectories.hpp"

namespace pinnfleet::regimes {

struct Spread {
  double mean = 0;
  double sd = 1;  // 1 where nothing varies

  [[nodiscard]] double standardised(double value) const { return (value - mean) / sd; }
};

// All that a trained network needs to know of its training set.
struct Frame {
  double t_start = 0;
  double dt = 0;
  int samples = 0;
  int window = 0;
  int training = 0;
  std::vector<int> observed;
  std::vector<Spread> states;         // of every state of the model, over whole trajectories
  std::vector<Spread> window_states;  // of the observed ones, over the windows
  Spread parameter;
  double lowest = 0, highest = 0;               // of the parameter
  std::vector<double> window_low, window_high;  // [sample][observed state]

  [[nodiscard]] double span() const { return dt * (samples - 1); }
  [[nodiscard]] std::size_t window_size() const { return window * observed.size(); }
  [[nodiscard]] std::size_t trajectory_size() const { return samples * observed.size(); }
};

struct Split {
  std::string_view prefix;  // of its measures' names
  int first = 0;
  int count = 0;
};

// The training set comes first. Added noise is in all windows and in the training set's values; the held-out values are
// without it.
struct Experiment {
  // Throws an InputError if the window is longer than the trajectories.
  Experiment(const RegimeSettings& settings, const Trajectories& set);

  Frame frame;
  Split validation{"validation_"}, test{""}, between{"between_"};
  std::vector<double> parameters;
  std::vector<int> regimes;     // each value of the parameter; if they are many, each of a few ranges of equal count
  std::vector<double> values;   // [trajectory][sample][observed state]
  std::vector<double> windows;  // likewise, for the first frame.window samples
};

}  // namespace pinnfleet::regimes
