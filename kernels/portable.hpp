// Qualifiers for code that compiles both for the host and for a GPU.
#pragma once

// PINNFLEET_PORTABLE code runs on either side. The other two mark kernel code, which nvcc compiles for the GPU alone.
#ifdef __CUDACC__
#define PINNFLEET_PORTABLE __host__ __device__
#define PINNFLEET_INLINE __device__ __forceinline__
#define PINNFLEET_OUTLINE __device__ __noinline__
#define PINNFLEET_UNROLL _Pragma("unroll")
#else
#define PINNFLEET_PORTABLE
#define PINNFLEET_INLINE inline __attribute__((always_inline))
#define PINNFLEET_OUTLINE __attribute__((noinline))
#define PINNFLEET_UNROLL _Pragma("GCC unroll 16")
#endif
