// A model's vector field and equilibria, in the plane of its first two states.
#pragma once

#include <span>

#include "drivers/report/plot.hpp"
#include "systems/model.hpp"

namespace pinnfleet::report {

// Whether the plane is the whole state space, with a vector field that does not change.
bool has_phase_plane(const Model& model);

// Gives all panels scales that hold their marks and the equilibria nearby. Where the model has a phase plane, the
// vector field goes beneath the marks and the equilibria on top.
void draw_phase_plane(std::span<Plot> panels, const Model& model, const Scenario& scenario);

}  // namespace pinnfleet::report
