// Shadows the header of this name in kernels/, whose functions are inline PTX.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace pinnfleet::cuda {

// The block's dynamic shared memory, aligned to 16 bytes.
std::byte* shared_memory();

std::uint64_t nanoseconds();

// mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32: d += a·b.
void mma_tf32(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a, const std::array<std::uint32_t, 2>& b);

}  // namespace pinnfleet::cuda
