// The Network of train_step (kernels/math/step.hpp) inside the fused kernel.
#pragma once

#include "kernels/cuda/fused_passes.cuh"

namespace pinnfleet::cuda {

template <class Real, Math Kind, int Channels>
struct FusedNetwork {
  static constexpr int group_size = FusedPlan<Real>::group_size;

  PINNFLEET_INLINE static void forward(const SiteGroup<Real>& group) {
    with_activation(fused_header<Real>().layout.shape.activation, [&](auto function) {
      FusedPasses<Real, Kind, Channels, function>::forward(group.sites, group.count);
    });
  }
  PINNFLEET_INLINE static void backward(const SiteGroup<Real>& group) {
    using V = Pack<Real>;
    Real* const gradient = shared_array<Real>(fused_header<Real>().places.gradient);
    const int stale = group.first == 0 ? fused_header<Real>().layout.size() : 0;
    Block<Real>::for_each(stale / V::lanes, [&](int i) { V(0).store(gradient + i * V::lanes); });
    with_activation(fused_header<Real>().layout.shape.activation, [&](auto function) {
      FusedPasses<Real, Kind, Channels, function>::backward(group.sites, group.count);
    });
  }

  // The moments come from L2. A thread asks for several packs of them before it needs the first.
  PINNFLEET_INLINE static void update(const Adam<Real>& adam) {
    constexpr int in_flight = 5;
    constexpr int round = block_threads * Pack<Real>::lanes;
    const NetworkPlaces<Real> places = fused_header<Real>().places;
    const int size = fused_header<Real>().layout.size();
#pragma unroll 1
    for (int first = Block<Real>::rank() * Pack<Real>::lanes; first < size; first += in_flight * round) {
      std::array<Moments<Real>, in_flight> moments;
#pragma unroll
      for (int k = 0, i = first; k < in_flight; ++k, i += round) {
        moments[k] = Moments<Real>::load(places.moments + (i < size ? i : first), size);
      }
#pragma unroll
      for (int k = 0, i = first; k < in_flight; ++k, i += round) {
        if (i >= size) break;
        moments[k].update(adam, shared_array<Real>(places.gradient + i),
                          shared_array<Real>(FusedPlan<Real>::header + i), places.moments + i, size);
      }
    }
    Block<Real>::sync();
  }
};

}  // namespace pinnfleet::cuda
