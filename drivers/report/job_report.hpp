// The report of a job that `train` or `study` finished (docs/reports.md).
#pragma once

#include "drivers/report/page.hpp"
#include "engine/summary.hpp"

namespace pinnfleet::report {

Page job_report(const Results& results, const Summary& summary);

}  // namespace pinnfleet::report
