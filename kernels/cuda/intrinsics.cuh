// What needs PTX or CUDA-only syntax. The tests' emulator has a version of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pinnfleet::cuda {

__device__ __forceinline__ std::byte* shared_memory() {
  extern __shared__ __align__(16) std::byte memory[];
  return memory;
}

__device__ __forceinline__ std::uint64_t nanoseconds() {
  std::uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// d += a·b for a 16×8 tile a and an 8×8 tile b, by a whole warp. The operands' low 13 bits are ignored.
__device__ __forceinline__ void mma_tf32(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
                                         const std::array<std::uint32_t, 2>& b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace pinnfleet::cuda
