// The shared math, over the types of a CUDA thread.
#pragma once

#include "kernels/cuda/intrinsics.cuh"
#include "kernels/cuda/runtime.hpp"
#include "kernels/math/needs.hpp"

namespace pinnfleet::cuda {

#include "kernels/math/scalar.hpp"

// With the module's flags, one ex2 and one reciprocal on the special function unit: good to about 2e-7.
PINNFLEET_INLINE float sigmoid(float z) { return 1 / (1 + std::exp2(-1.44269504F * z)); }

// Out of line: reducing a huge argument takes a table on the stack, which must stay out of the layer loops.
PINNFLEET_OUTLINE inline std::array<float, 2> sin_and_cos(float z) { return {std::sin(z), std::cos(z)}; }
PINNFLEET_OUTLINE inline std::array<double, 2> sin_and_cos(double z) { return {std::sin(z), std::cos(z)}; }

// Numbers that a thread moves in one access.
template <class Scalar, int Count = 16 / sizeof(Scalar)>
struct alignas(std::min<std::size_t>(16, Count * sizeof(Scalar))) Pack {
  using Real = Scalar;
  using Mask = std::array<bool, Count>;
  static constexpr int lanes = Count;

  std::array<Real, Count> v;

  Pack() = default;
  PINNFLEET_INLINE explicit Pack(Real x) {
#pragma unroll
    for (int k = 0; k < Count; ++k) v[k] = x;
  }
  // nvcc keeps an access wide only if it goes through one of CUDA's own vector types.
  using Word = std::conditional_t<sizeof(Real) == 8, double2, std::conditional_t<Count == 4, float4, float2>>;
  static constexpr int word_lanes = sizeof(Word) / sizeof(Real);

  PINNFLEET_INLINE static Pack load(const Real* from) {
    Pack pack;
#pragma unroll
    for (int k = 0; k < Count; k += word_lanes) {
      const Word word = *reinterpret_cast<const Word*>(from + k);
      pack.v[k] = word.x;
      pack.v[k + 1] = word.y;
      if constexpr (word_lanes == 4) {
        pack.v[2] = word.z;
        pack.v[3] = word.w;
      }
    }
    return pack;
  }
  PINNFLEET_INLINE void store(Real* to) const {
    if constexpr (word_lanes == 4) {
      *reinterpret_cast<Word*>(to) = Word{v[0], v[1], v[2], v[3]};
    } else {
#pragma unroll
      for (int k = 0; k < Count; k += 2) *reinterpret_cast<Word*>(to + k) = Word{v[k], v[k + 1]};
    }
  }

  // The pack whose lane k is f(k).
  template <class F>
  PINNFLEET_INLINE static Pack of(const F& f) {
    Pack result;
#pragma unroll
    for (int k = 0; k < Count; ++k) result.v[k] = f(k);
    return result;
  }
  template <class F>
  PINNFLEET_INLINE static Mask where(const F& f) {
    Mask result;
#pragma unroll
    for (int k = 0; k < Count; ++k) result[k] = f(k);
    return result;
  }

  // clang-format off
  PINNFLEET_INLINE Pack operator-() const { return of([&](int k) { return -v[k]; }); }
  PINNFLEET_INLINE Pack operator+(Pack b) const { return of([&](int k) { return v[k] + b.v[k]; }); }
  PINNFLEET_INLINE Pack operator-(Pack b) const { return of([&](int k) { return v[k] - b.v[k]; }); }
  PINNFLEET_INLINE Pack operator*(Pack b) const { return of([&](int k) { return v[k] * b.v[k]; }); }
  PINNFLEET_INLINE Pack operator/(Pack b) const { return of([&](int k) { return v[k] / b.v[k]; }); }
  PINNFLEET_INLINE Mask operator<(Pack b) const { return where([&](int k) { return v[k] < b.v[k]; }); }
  PINNFLEET_INLINE Mask operator<=(Pack b) const { return where([&](int k) { return v[k] <= b.v[k]; }); }
  PINNFLEET_INLINE Mask operator==(Pack b) const { return where([&](int k) { return v[k] == b.v[k]; }); }
  // clang-format on
};

// clang-format off
template <class R> PINNFLEET_INLINE Pack<R> mul_add(Pack<R> a, Pack<R> b, Pack<R> c) { return a * b + c; }
template <class R> PINNFLEET_INLINE Pack<R> mul_sub(Pack<R> a, Pack<R> b, Pack<R> c) { return a * b - c; }
template <class R> PINNFLEET_INLINE Pack<R> neg_mul_add(Pack<R> a, Pack<R> b, Pack<R> c) { return c - a * b; }
template <class R> PINNFLEET_INLINE Pack<R> select(typename Pack<R>::Mask mask, Pack<R> yes, Pack<R> no) {
  return Pack<R>::of([&](int k) { return mask[k] ? yes.v[k] : no.v[k]; });
}
template <class R> PINNFLEET_INLINE Pack<R> abs(Pack<R> a) { return a.of([&](int k) { return abs(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> floor(Pack<R> a) { return a.of([&](int k) { return floor(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> sqrt(Pack<R> a) { return a.of([&](int k) { return sqrt(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> exp(Pack<R> a) { return a.of([&](int k) { return exp(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> log(Pack<R> a) { return a.of([&](int k) { return log(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> tanh(Pack<R> a) { return a.of([&](int k) { return tanh(a.v[k]); }); }
template <class R> PINNFLEET_INLINE Pack<R> sin(Pack<R> a) { return a.of([&](int k) { return sin_and_cos(a.v[k])[0]; }); }
template <class R> PINNFLEET_INLINE Pack<R> cos(Pack<R> a) { return a.of([&](int k) { return sin_and_cos(a.v[k])[1]; }); }
// clang-format on

// A thread decomposes its matrices one by one, which takes half the registers of doing so side by side.
template <class R>
PINNFLEET_INLINE void unstable_growth(Pack<R>* block, int stride, int n, bool alone);

#include "kernels/math/training.hpp"

template <class R>
PINNFLEET_INLINE void unstable_growth(Pack<R>* block, int stride, int n, bool /*alone*/) {
#pragma unroll 1
  for (int lane = 0; lane < Pack<R>::lanes; ++lane) {
    unstable_growth(reinterpret_cast<R*>(block) + lane, stride * Pack<R>::lanes, n);
  }
}

}  // namespace pinnfleet::cuda
