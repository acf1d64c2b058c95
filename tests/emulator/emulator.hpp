// A host emulator that runs the CUDA kernels' own source, for tests on machines without a GPU.
//
// Blocks run one after another, each thread as a fiber. A thread runs until it has to wait, and a warp until all its
// threads wait at __syncthreads, so a missing barrier shows as a wrong result in at least one ThreadOrder. Fresh device
// and shared memory holds NaN, AddressSanitizer guards both, and an H100's launch limits are enforced. A launch whose
// threads disagree about a barrier fails, with the reason on standard error.
#pragma once

#include <cstdint>

namespace pinnfleet::emulator {

enum class ThreadOrder { forward, reverse, shuffled };

// The order in which later launches run their blocks, warps and lanes. `shuffled` draws a new one at every barrier.
void set_thread_order(ThreadOrder order, std::uint32_t seed = 0);

}  // namespace pinnfleet::emulator
