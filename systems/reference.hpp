// Trajectories from a classical integrator, against which networks are judged.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "systems/model.hpp"
#include "systems/stop_check.hpp"

namespace pinnfleet {

constexpr double default_agreement = 1e-4;

struct Reference {
  enum class Outcome {
    complete,
    sensitive,  // the two tolerances part, as under chaos
    singular,   // the solution blows up or leaves the domain of f
    exhausted,  // the bound on work was reached
  };

  Outcome outcome = Outcome::complete;
  std::size_t rows = 0;               // how many of the times, from the first on, have a state that holds
  std::vector<double> states;         // [rows][states]
  std::vector<double> coarse_states;  // the same at the coarser tolerance; they err by more than `states` do
  double holds_until = 0;
  std::string problem;  // unless complete: "the solution blows up near t = 1", and the like

  [[nodiscard]] bool complete() const { return outcome == Outcome::complete; }
};

// Integrates from scenario.t_start to the last of `times` with SUNDIALS CVODE, at two tolerances, and returns the finer
// result as far as the two agree to `agreement` times each state's magnitude. `times` do not fall, and none lies before
// t_start (else InputError); scenario.t_end is not read. Safe to call from several threads at once.
Reference integrate_reference(const Model& model, const Scenario& scenario, std::span<const double> times,
                              double agreement = default_agreement, const StopCheck& check_stop = {});

}  // namespace pinnfleet
