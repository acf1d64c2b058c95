// `special` lines: weighted sums over an array of variables.
#pragma once

#include <map>
#include <string>

#include "systems/ode/scope.hpp"
#include "systems/ode/table.hpp"

namespace pinnfleet::ode {

// Entry `row` of conv, sparse or mmult, or of their forms with a function of two arrays. `tables` go by lower case.
symbolic::Expr coupling_sum(Scope& scope, const std::map<std::string, Table>& tables, const Formula& special, long row);

}  // namespace pinnfleet::ode
