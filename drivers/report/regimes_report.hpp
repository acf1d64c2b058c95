// The report of a job of `regimes train`, and the parts of it that the command line prints too.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "drivers/report/page.hpp"
#include "engine/regimes/results.hpp"

namespace pinnfleet::report {

// Each with its caption.
std::vector<std::pair<std::string, Table>> regime_tables(const regimes::RegimeFolder& folder);
// Which run `regimes predict` uses, and how good it is.
std::string predictor_text(const regimes::RegimeFolder& folder);

Page regimes_report(const regimes::RegimeFolder& folder);

}  // namespace pinnfleet::report
