// A guard against a GPU, driver or build that computes something else than the CPU does.
#pragma once

#include "engine/plan.hpp"

namespace pinnfleet {

// For each fleet and each kind of penalty in it, takes a few steps on both backends, each step from the same state, and
// compares the loss and the gradient. Throws a DeviceError if they differ by more than rounding explains.
void check_device(const Plan& plan, const Backend& device, const Backend& cpu);

}  // namespace pinnfleet
