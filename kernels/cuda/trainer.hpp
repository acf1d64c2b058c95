// The two ways in which the GPU advances runs: fused, or layer by layer through cuBLAS.
#pragma once

#include <memory>

#include "kernels/context.hpp"
#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/runtime.hpp"

namespace pinnfleet::cuda {

// A fleet in device memory; each array is indexed by slot.
template <class Real>
struct FleetView {
  Task<Real> task;
  WeightLayout layout;
  RunRecord* records;
  LossSample* histories;
  Real* uniforms;
  Real* states;  // the weights and Adam's two moments, layout.size() each

  [[nodiscard]] constexpr LossSample* history(int slot) const { return histories + std::size_t(slot) * max_history; }
  [[nodiscard]] constexpr Real* uniforms_of(int slot) const {
    return uniforms + std::size_t(slot) * task.plain.uniforms;
  }
  [[nodiscard]] constexpr Real* state(int slot) const { return states + std::size_t(slot) * 3 * layout.size(); }
};

// The slots to serve, in order, in device memory.
struct Queue {
  const int* slots;
  int count;
};

// Where a worker's arrays lie in its share of device memory, in Reals.
struct WorkerArrays {
  int jets_stride;
  std::size_t points, nodes, jets, probe_jets, scratch, size;

  static constexpr int batch = 1024;  // points interpreted at once

  WorkerArrays(const Problem& problem, int most_sites)
      : jets_stride(round_up(std::max(most_sites, max_nodes), pack_padding)),
        points(0),
        nodes(round_up(problem.points + 4, pack_padding)),
        jets(nodes + round_up(max_nodes, pack_padding)),
        probe_jets(jets + std::size_t(problem.order + 1) * problem.network.outputs * jets_stride),
        scratch(probe_jets + std::size_t(problem.order + 1) * problem.network.outputs * max_nodes),
        size(round_up<std::size_t>(scratch + scratch_size(problem, batch), pack_padding)) {}

  // The probes' jets and the scratch lie at `memory`, and the other arrays at `small_memory`, which may be the same.
  template <class Real>
  constexpr void assign(Context<Real>& context, Real* small_memory, Real* memory) const {
    context.points = small_memory + points;
    context.nodes = small_memory + nodes;
    context.jets = small_memory + jets;
    context.jets_stride = jets_stride;
    context.probe_jets = memory + probe_jets;
    context.scratch = memory + scratch;
    context.near = nullptr;
    context.near_size = {};
  }
};

template <class Real>
class Trainer {
 public:
  virtual ~Trainer() = default;
  // How many runs it works on at once.
  [[nodiscard]] virtual int workers() const = 0;
  // May return before the work on the stream is done.
  virtual void advance(const FleetView<Real>& fleet, Queue queue, const Budget& budget) = 0;
};

// What a trainer is made for. The stream outlives it.
struct Job {
  const Problem& problem;
  std::int64_t runs;
  const cudaDeviceProp& device;
  const Stream& stream;
};

// Null if the network is too large for a block's shared memory.
template <class Real, Math Kind>
std::unique_ptr<Trainer<Real>> make_fused_trainer(const Job& job);

template <class Real>
std::unique_ptr<Trainer<Real>> make_layered_trainer(const Job& job);

}  // namespace pinnfleet::cuda
