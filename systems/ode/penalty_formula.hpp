// A user's own penalty term.
#pragma once

#include <string>

#include "systems/model.hpp"
#include "systems/symbolic/graph.hpp"

namespace pinnfleet::ode {

// The graph is the model's, with two more inputs, speed2 and growth, and one more uniform, eps.
struct PenaltyFormula {
  symbolic::Graph graph;
  symbolic::Ref term;
  bool reads_growth = false;
};

// The three names hide any of the model's own. Throws InputError.
PenaltyFormula read_penalty_formula(const Model& model, const std::string& text);

}  // namespace pinnfleet::ode
