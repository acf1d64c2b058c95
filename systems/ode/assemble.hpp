// From the statements of a file to a model.
#pragma once

#include <span>

#include "systems/model.hpp"
#include "systems/ode/syntax.hpp"

namespace pinnfleet::ode {

// Fills in all but the model's text and files.
Model assemble(const Source& source, const std::string& name, std::span<const Statement> statements,
               const TableReader& read_file);

}  // namespace pinnfleet::ode
