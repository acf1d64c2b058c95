#pragma once

#include <memory>

#include "kernels/window_algebra.hpp"

namespace pinnfleet::cuda {

// It has a stream of its own, so that several host threads keep one GPU busy.
std::unique_ptr<WindowAlgebra> make_window_algebra(int device, const WindowLoad& load);

}  // namespace pinnfleet::cuda
