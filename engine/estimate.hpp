// How long a plan will take, from a short trial on the device.
#pragma once

#include "engine/plan.hpp"

namespace pinnfleet {

// Times the first steps of a few seconds' worth of runs, and one verdict, in up to eight of the fleets. Spectral
// evaluation may need more nodes later in training, so this tends to be too short.
double estimate_seconds(const Plan& plan, const Backend& backend, int threads);

}  // namespace pinnfleet
