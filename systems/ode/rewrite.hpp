// A model written out again with other values.
#pragma once

#include <functional>
#include <string>

#include "systems/model.hpp"

namespace pinnfleet::ode {

// The text of a model whose defaults are `scenario`. Included files and arrays are spelled out, and comments dropped.
// It names Model::table_files[k] as table_name(k).
std::string model_text_with(const Model& model, const Scenario& scenario,
                            const std::function<std::string(std::size_t)>& table_name);

}  // namespace pinnfleet::ode
