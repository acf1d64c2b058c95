// The five methods under each preset, as compositions of the blocks of kernels/regimes.
#pragma once

#include <span>
#include <vector>

#include "engine/regimes/experiment.hpp"
#include "engine/state_file.hpp"
#include "kernels/regimes/learner.hpp"

namespace pinnfleet::regimes {

Objective default_objective(Preset preset);

struct Recipe {
  // Throws an InputError for too many steps.
  Recipe(const RegimeSettings& settings, const Frame& frame, Method method);

  [[nodiscard]] RegimeRun start(std::uint64_t seed, const Objective& objective) const;
  [[nodiscard]] std::vector<TensorPart> tensors() const;

  Design design;
  Initialisation initialisation;
  Program loss;
};

// For predicting: `windows` lie as [trajectory][sample][observed state].
Dataset dataset_of(const RegimeSettings& settings, const Frame& frame, std::span<const double> windows);
Dataset dataset_of(const RegimeSettings& settings, const Experiment& experiment);

}  // namespace pinnfleet::regimes
