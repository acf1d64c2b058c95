// A CUDA block as a Team (kernels/math/step.hpp), with warps as its groups.
#pragma once

#include "kernels/cuda/math.cuh"
#include "kernels/cuda/trainer.hpp"

namespace pinnfleet::cuda {

constexpr unsigned all_lanes = 0xffffffff;

PINNFLEET_INLINE int lane_index() { return int(threadIdx.x % warp_lanes); }
PINNFLEET_INLINE int warp_index() { return int(threadIdx.x / warp_lanes); }

template <class Real>
struct PointAt {
  int index;

  [[nodiscard]] PINNFLEET_INLINE Real load(const Real* array, Real /*fill*/) const { return array[index]; }
  PINNFLEET_INLINE void store(Real* array, Real value) const { array[index] = value; }
  [[nodiscard]] PINNFLEET_INLINE Real split(int k, Real below, Real rest) const { return index < k ? below : rest; }
};

template <class Scalar>
struct Block {
  using Real = Scalar;
  using Pack = cuda::Pack<Real>;
  using Lanes = Real;
  static constexpr int size = block_threads;
  static constexpr int batch = WorkerArrays::batch;
  static constexpr int granule = 16;  // the rows of a tile product

  PINNFLEET_INLINE static int rank() { return int(threadIdx.x); }
  PINNFLEET_INLINE static bool leads() { return threadIdx.x == 0; }
  PINNFLEET_INLINE static void sync() { __syncthreads(); }

  template <class F>
  PINNFLEET_INLINE static void for_each(int count, const F& f) {
#pragma unroll 1
    for (int i = rank(); i < count; i += size) f(i);
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_pack(int count, const F& f) {
    for_each(count, [&](int i) { f(PointAt<Real>{i}); });
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_group(int count, const F& f) {
#pragma unroll 1
    for (int i = warp_index(); i < count; i += block_warps) f(i);
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_lane(int begin, int end, const F& f) {
#pragma unroll 1
    for (int i = begin + lane_index(); i < end; i += warp_lanes) f(PointAt<Real>{i});
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_member(int count, const F& f) {
    for_each_lane(0, count, [&](PointAt<Real> at) { f(at.index); });
  }

  // Each round, a lane hands half of its sums to a partner and takes the other half: 16 shuffles, not 5 for each sum.
  template <std::size_t Count>
  PINNFLEET_INLINE static void add_lane_sums(const std::array<Real, Count>& sums, Real* totals) {
    std::array<Real, warp_lanes / 2> held{};
#pragma unroll
    for (int k = 0; k < int(Count); ++k) held[k] = sums[k];
#pragma unroll
    for (int half = warp_lanes / 4; half > 0; half /= 2) {
      const bool upper = (lane_index() & 2 * half) != 0;
#pragma unroll
      for (int k = 0; k < warp_lanes / 4; ++k) {
        if (k >= half) continue;
        const Real given = upper ? held[k] : held[k + half];
        held[k] = (upper ? held[k + half] : held[k]) + __shfl_xor_sync(all_lanes, given, 2 * half);
      }
    }
    const Real total = held[0] + __shfl_xor_sync(all_lanes, held[0], 1);
    if (lane_index() % 2 == 0 && lane_index() / 2 < int(Count)) totals[lane_index() / 2] += total;
  }

  PINNFLEET_INLINE static Real sum(auto& context, const Real* array, int count) {
    Real own = 0;
    for_each(count, [&](int i) { own += array[i]; });
    const Real total = prefix(context, own).total;
    sync();
    return total;
  }

  PINNFLEET_INLINE static Real scan(Context<Real>& context, Real* array, int count) {
    const int share = divide_up(count, int{size});
    const int begin = rank() * share;
    const int end = std::min(begin + share, count);
    Real own = 0;
#pragma unroll 1
    for (int i = begin; i < end; ++i) own += array[i];
    auto [before, total] = prefix(context, own);
#pragma unroll 1
    for (int i = begin; i < end; ++i) array[i] = before += array[i];
    sync();
    return total;
  }

 private:
  struct Prefix {
    Real before, total;
  };

  // The sum of `own` over the threads before this one, and over all. A barrier must precede the next call.
  PINNFLEET_INLINE static Prefix prefix(auto& context, Real own) {
#pragma unroll
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      const Real other = __shfl_up_sync(all_lanes, own, distance);
      if (lane_index() >= distance) own += other;
    }
    if (lane_index() == warp_lanes - 1) context.partial_sums[warp_index()] = own;
    const Real in_warp = __shfl_up_sync(all_lanes, own, 1);
    sync();
    Prefix result = {lane_index() == 0 ? 0 : in_warp, 0};
#pragma unroll
    for (int warp = 0; warp < block_warps; ++warp) {
      if (warp == warp_index()) result.before += result.total;
      result.total += context.partial_sums[warp];
    }
    return result;
  }
};

// Copies `count` Reals, a multiple of a pack, between aligned arrays.
template <class Real>
PINNFLEET_INLINE void copy_packs(Real* to, const Real* from, int count) {
  using V = Pack<Real>;
  Block<Real>::for_each(count / V::lanes, [&](int i) { V::load(from + i * V::lanes).store(to + i * V::lanes); });
}

// A pack of Adam's two moments, which lie `size` apart in memory.
template <class Real>
struct Moments {
  using V = Pack<Real>;
  V m, v;

  PINNFLEET_INLINE static Moments load(const Real* moments, int size) {
    return {V::load(moments), V::load(moments + size)};
  }
  PINNFLEET_INLINE void update(const Adam<Real>& adam, const Real* gradient, Real* weights, Real* moments, int size) {
    V weight = V::load(weights);
    adam.update(V::load(gradient), weight, m, v);
    weight.store(weights);
    m.store(moments);
    v.store(moments + size);
  }
};

// A hidden neuron's activated jet and slope jet.
template <class Real, int Channels>
struct Activated {
  Jet<Real, Channels> jet, slope;

  template <Activation Function>
  PINNFLEET_INLINE static Activated of(const Jet<Real, Channels>& z) {
    const auto derivatives = activation_derivatives<Function>(z[0]);
    return {activate(derivatives, z), slope_jet(derivatives, z)};
  }
  // The neuron numbered `width` is the constant 1 that carries the next layer's bias; those beyond it are 0.
  PINNFLEET_INLINE static Activated constant(Real value) { return {{value}, {}}; }
};

}  // namespace pinnfleet::cuda
