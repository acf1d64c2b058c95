// Arrays: a line with [1..n], or the lines between %[1..n] and %, once for each j.
#pragma once

#include <vector>

#include "systems/ode/lines.hpp"

namespace pinnfleet::ode {

// Also drops the lines that start with %.
std::vector<KeywordLine> expand_arrays(const Source& source, const std::vector<KeywordLine>& lines);

}  // namespace pinnfleet::ode
