// The start of the fused kernel's shared memory: what its parts tell each other, so that it takes no registers.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/cuda/fused_plan.hpp"

namespace pinnfleet::cuda {

// See FusedPlan.
template <class Real>
struct NetworkPlaces {
  int buffers, buffer_size, gradient;
  Real* stash;
  Real* moments;
};

template <class Real>
struct FusedHeader {
  Context<Real> context;
  WeightLayout layout;
  NetworkPlaces<Real> places;
  std::uint64_t deadline;
  int place;  // in the queue
  int first_step;
  bool goes_on;
};

template <class Real>
PINNFLEET_INLINE FusedHeader<Real>& fused_header() {
  static_assert(sizeof(FusedHeader<Real>) <= FusedPlan<Real>::header * sizeof(Real));
  return *reinterpret_cast<FusedHeader<Real>*>(shared_memory());
}

template <class Real>
PINNFLEET_INLINE Real* shared_array(int offset) {
  return reinterpret_cast<Real*>(shared_memory()) + offset;
}

}  // namespace pinnfleet::cuda
