// The regime methods on a GPU: a run to a block.
#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "kernels/regimes/machine.hpp"

namespace pinnfleet::cuda {

std::unique_ptr<regimes::Machine> make_regimes_machine(int device, const cudaDeviceProp& properties);

}  // namespace pinnfleet::cuda
