// Counter-based random numbers: each is a function of the seed, its purpose and its place, and of nothing else.
#pragma once

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <array>
#include <cstdint>

#include "kernels/portable.hpp"

namespace pinnfleet {

enum class RandomStream : std::uint32_t { weights, points, starts };

// Numbers 4·block to 4·block + 3 of a sequence, uniform in (0, 1) and exact in float32. The sequence is the layer for
// weights and the step for points.
PINNFLEET_PORTABLE inline std::array<float, 4> uniform_block(std::uint64_t seed, RandomStream stream,
                                                             std::uint32_t sequence, std::uint32_t block) {
  const philox4x32_ctr_t counter = {{block, sequence, static_cast<std::uint32_t>(stream), 0}};
  const philox4x32_key_t key = {{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}};
  const philox4x32_ctr_t bits = philox4x32_R(10, counter, key);
  std::array<float, 4> uniform{};
  for (int k = 0; k < 4; ++k) uniform[k] = (static_cast<float>(bits.v[k] >> 9) + 0.5F) * 0x1p-23F;
  return uniform;
}

}  // namespace pinnfleet
