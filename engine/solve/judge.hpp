// How far a piecewise network can be trusted, by the reference integrator.
#pragma once

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "engine/solve/piecewise_network.hpp"
#include "systems/reference.hpp"

namespace pinnfleet {

// Errors are relative to each state's largest magnitude, or to the others' if it is zero throughout.
struct Judgement {
  double holds_until = 0;  // the end of the longest stretch from the start that is within the tolerance
  double error = 0;        // on that stretch
  std::vector<double> window_errors;
  double whole_error = 0;  // on all that could be judged
  double judged_until = 0;
  std::string obstacle;        // why the reference ends there, if it ends before the span does
  double parts_at = INFINITY;  // where the reference's two tolerances first differ grossly
  std::vector<double> peaks;   // of the network's states
};

// Networks of the same trajectory that were trained apart from the one that is judged. They may be empty.
using Witnesses = std::array<PiecewiseNetwork, 2>;

// Compares the network with the reference at several times in each window. Where the reference's own two tolerances
// differ by more than the network does from it, it cannot tell. There the witnesses take its place, and both must
// agree with the network, since the errors of two networks coincide too often by chance.
Judgement judge_network(const Model& model, const Scenario& scenario, double tolerance, const PiecewiseNetwork& network,
                        const Witnesses& witnesses, const StopCheck& check_stop = {});

}  // namespace pinnfleet
