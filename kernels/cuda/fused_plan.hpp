// The memory of one block of the fused kernel.
#pragma once

#include <optional>

#include "kernels/cuda/trainer.hpp"

namespace pinnfleet::cuda {

// For the paper's network in float32 with three channels, in KiB of shared memory:
//   context 1, weights 35, two buffers of a tile's jets 24, gradient 33, points and jets 8, programs and tables 7,
// so that two blocks share a multiprocessor and one computes while the other waits at a barrier. The buffers and the
// gradient are idle during the loss head, which uses them as its scratch. Adam's moments and the layers' jets, which
// only the thread that wrote them reads again, stay in device memory, where L2 serves them.
template <class Real>
struct FusedPlan {
  static constexpr int tile = 16;               // sites
  static constexpr int group_size = 13 * tile;  // 1,025 sites go in five groups
  static constexpr int header = round_up<int>(sizeof(Context<Real>) / sizeof(Real) + 32, pack_padding);

  // In Reals, from the start of shared memory. The weights follow the header.
  int staging, staging_size;  // copies of the programs and tables, as far as they fit
  int small_arrays;           // the points, nodes and jets; 0 if they stay in device memory
  int near;                   // the head's scratch: from here to the end
  int buffers, buffer_size, gradient, shared_size;

  WorkerArrays arrays;
  std::size_t worker_size;  // in device memory: the arrays, then the stash

  // Nothing that sets the order of sums depends on the programs, so a run's bits do not depend on the rest of its
  // fleet.
  static std::optional<FusedPlan> make(const Problem& problem, const cudaDeviceProp& device) {
    const WeightLayout layout(problem.network);
    const int channels = problem.order + 1;
    // The gradient's product takes 16 neurons at a time.
    const int buffer_size = channels * tile * round_up(layout.stride, 16);
    const std::int64_t least = std::int64_t{header} + layout.padded_size() + 2 * buffer_size + layout.size();
    const auto whole = static_cast<int>(device.sharedMemPerBlockOptin / sizeof(Real));
    const auto half =
        static_cast<int>((device.sharedMemPerMultiprocessor / 2 - device.reservedSharedMemPerBlock) / sizeof(Real));
    if (least > whole) return std::nullopt;

    int spare = ((least <= half && sizeof(Real) == 4 ? half : whole) - static_cast<int>(least)) / 8 * 8;
    int end = header + layout.padded_size();
    const auto take = [&](int size) {
      spare -= size;
      return (end += size) - size;
    };
    const WorkerArrays arrays(problem, group_size + 1);
    const int small_arrays = arrays.probe_jets <= std::size_t(spare) ? take(static_cast<int>(arrays.probe_jets)) : 0;
    const int staging_size = std::min(spare, 2048);
    const int staging = take(staging_size);
    constexpr int ample_scratch = 20 * WorkerArrays::batch;
    const int near = take(std::clamp(ample_scratch - 2 * buffer_size - layout.size(), 0, spare));
    const int buffers = take(2 * buffer_size);
    const int gradient = take(layout.size());

    const std::size_t stash = std::size_t(problem.network.depth - 1) * channels * max_nodes * layout.stride;
    static_assert(max_nodes % tile == 0);
    return FusedPlan{staging,     staging_size, small_arrays, near,   buffers,
                     buffer_size, gradient,     end,          arrays, arrays.size + stash};
  }
};

}  // namespace pinnfleet::cuda
