// pinnfleet's C++ interface. The manual is docs/embedding.md.
//
// The library never prints, exits or installs signal handlers, and it keeps no global state. Separate objects work from
// separate threads, and so do the const methods of one object.
#pragma once

#include "pinnfleet/fleet.hpp"
#include "pinnfleet/job.hpp"
#include "pinnfleet/results.hpp"

namespace pinnfleet {
using namespace v1;  // NOLINT(google-build-using-namespace): the version belongs in the symbols, not in callers' code
}
