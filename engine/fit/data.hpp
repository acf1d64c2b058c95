// The measurements of a fit, from a CSV file as people and spreadsheets save it.
#pragma once

#include "engine/fit/problem.hpp"

namespace pinnfleet {

// With `positive`, a measurement must be above zero. Throws an InputError with the line and column of a bad cell.
FitData read_fit_data(const FitRequest& request, bool positive);

}  // namespace pinnfleet
