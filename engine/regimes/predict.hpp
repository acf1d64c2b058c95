// `regimes predict`: from observed windows to their parameters and whole trajectories.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "engine/regimes/results.hpp"

namespace pinnfleet::regimes {

struct Prediction {
  std::string name;
  double parameter;
  double t_start;
  std::span<const double> states;  // [sample][state], Frame::dt apart
};

// Calls `visit` for each window of the file in turn, but only once all have been accepted. Throws an InputError, which
// names the trajectory, for a window that does not suit the training data.
void predict(const RegimeFolder& folder, const std::filesystem::path& windows, const Machine& machine,
             const std::function<void(const Prediction&)>& visit);

// Predictions as a table: trajectory, <parameter>, t, <states>.
std::vector<std::string> prediction_columns(const RegimeFolder& folder);
std::vector<std::string> prediction_row(const RegimeFolder& folder, const Prediction& prediction, int sample);

}  // namespace pinnfleet::regimes
