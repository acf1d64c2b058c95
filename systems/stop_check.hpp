// How long computations are cancelled.
#pragma once

#include <functional>

namespace pinnfleet {

// Called often, on the thread that computes, unless it is empty. It ends the computation by throwing.
using StopCheck = std::function<void()>;

}  // namespace pinnfleet
