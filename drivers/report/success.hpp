// Success rates with their uncertainty, as tables, curves and heat maps.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "drivers/report/page.hpp"
#include "drivers/report/survey.hpp"

namespace pinnfleet::report {

struct Interval {
  double low;
  double high;
};

// Wilson's 95% score interval for a rate. Its ends are NaN without trials.
Interval wilson_interval(std::int64_t successes, std::int64_t trials);

// The keys as runs.csv heads them, joined by commas.
std::string keys_text(std::span<const std::string> keys);

void add_success_tables(Page& page, const ModelSummary& summary);
void add_success_figures(Page& page, const Model& model, const ModelSurvey& survey);

}  // namespace pinnfleet::report
