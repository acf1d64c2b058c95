// The trajectories of a job, simulated or the user's own, before they are split.
#pragma once

#include <string>
#include <vector>

#include "engine/regimes/settings.hpp"
#include "kernels/regimes/machine.hpp"

namespace pinnfleet::regimes {

struct Trajectories {
  double t_start = 0;
  double dt = 0;
  int samples = 0;
  std::vector<int> observed;
  std::vector<double> parameters;
  std::vector<double> values;  // [trajectory][sample][observed state]
  int between = 0;             // so many, at the end, lie midway between two values of the parameter
  std::vector<std::string> notices;
};

// By RK4, with as many steps between two samples as it takes for a halved step to agree. Throws an InputError if a
// trajectory blows up or the step cannot be made small enough.
Trajectories simulate_trajectories(const RegimeSettings& settings, const Machine& machine);

// From the text of settings.data. Throws InputError.
Trajectories read_trajectories(const RegimeSettings& settings, const std::string& text);

// Independent sequences of random numbers under the data's seed.
enum class DataStream : std::uint32_t { starts, parameters, split, noise };
constexpr std::uint64_t seed_of(const RegimeSettings& settings, DataStream stream) {
  return settings.data_seed + std::uint64_t(stream) * 0x9e3779b97f4a7c15U;
}

}  // namespace pinnfleet::regimes
