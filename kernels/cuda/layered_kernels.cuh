// The kernels between cuBLAS's products, for networks too large to fuse.
//
// A batch of runs goes through the layers together. A layer's jets lie as [site][channel][neuron] for each run, and
// all runs take as many sites as the one that has the most; the spare ones get zero adjoints. A block for each run
// does what is not the network, with the code of the fused kernel.
#pragma once

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/block.cuh"

namespace pinnfleet::cuda {

constexpr int layered_group_size = 1024;

// What lasts of a run from one kernel to the next.
template <class Real>
struct BatchedRun {
  Context<Real> context;
  SiteGroup<Real> group;
  int first_step;
  bool updates;  // whether the step that just ended changes the weights
};

template <class Real>
struct Batch {
  FleetView<Real> fleet;
  const int* slots;
  BatchedRun<Real>* runs;
  int* site_counts;  // of each run's next group, for the host
  Real* weights;     // gathered from the slots, since cuBLAS needs a fixed stride
  Real* gradients;

  [[nodiscard]] constexpr std::size_t offset(int run) const { return std::size_t(run) * fleet.layout.size(); }
};

template <class Real>
__global__ void gather_runs(Batch<Real> batch, WorkerArrays arrays, Real* memory) {
  const int run = int(blockIdx.x);
  const int slot = batch.slots[run];
  const FleetView<Real>& fleet = batch.fleet;
  copy_packs(batch.weights + batch.offset(run), fleet.state(slot), fleet.layout.size());
  if (!Block<Real>::leads()) return;
  Context<Real>& context = batch.runs[run].context;
  context.task = fleet.task;
  context.take(fleet.records[slot], fleet.uniforms_of(slot), fleet.history(slot));
  arrays.assign(context, memory + run * arrays.size, memory + run * arrays.size);
  batch.runs[run].first_step = context.run.step;
}

template <class Real>
__global__ void scatter_runs(Batch<Real> batch) {
  const int run = int(blockIdx.x);
  const int slot = batch.slots[run];
  copy_packs(batch.fleet.state(slot), batch.weights + batch.offset(run), batch.fleet.layout.size());
  if (Block<Real>::leads()) batch.fleet.records[slot] = batch.runs[run].context.run;
}

template <class Real>
PINNFLEET_INLINE void announce(const Batch<Real>& batch, const SiteGroup<Real>& group, bool updates) {
  if (!Block<Real>::leads()) return;
  batch.runs[blockIdx.x].group = group;
  batch.runs[blockIdx.x].updates = updates;
  batch.site_counts[blockIdx.x] = group.count;
}

template <class Real>
__global__ void __launch_bounds__(block_threads) begin_steps(Batch<Real> batch, int steps) {
  using Team = Block<Real>;
  BatchedRun<Real>& run = batch.runs[blockIdx.x];
  if (!goes_on(run.context.run, run.first_step, steps)) return announce(batch, {}, false);
  begin_step<Team>(run.context);
  announce(batch, next_group<Team>(run.context, 0, layered_group_size), false);
}

// The network's input and the constant 1.
template <class Real>
__global__ void write_inputs(Batch<Real> batch, Matrices<Real> inputs, int sites) {
  const BatchedRun<Real>& run = batch.runs[blockIdx.x];
  const int channels = batch.fleet.task.channels;
  Block<Real>::for_each(sites * channels, [&](int row) {
    const int site = row / channels;
    const int channel = row % channels;
    Real* const input = inputs.row(int(blockIdx.x), row);
    input[0] = input_jet(channel, site < run.group.count ? run.group.sites[site] : 0, run.context.inverse_time_scale);
    input[1] = channel == 0 ? 1 : 0;
  });
}

// Calls f(channels, neuron, load, store) for this thread's neuron at its site; blockIdx.y is the run.
template <class Real, class F>
PINNFLEET_INLINE void with_own_jet(int channels, int neurons, int sites, const F& f) {
  const int index = int(blockIdx.x * block_threads + threadIdx.x);
  const int site = index / neurons;
  const int neuron = index % neurons;
  if (site >= sites) return;
  with_channels<2>(channels, [&](auto count) {
    constexpr int size = decltype(count)::value;
    const auto load = [&](const Matrices<Real>& from) {
      Jet<Real, size> jet;
#pragma unroll
      for (int c = 0; c < size; ++c) jet[c] = from.row(int(blockIdx.y), site * size + c)[neuron];
      return jet;
    };
    const auto store = [&](const Matrices<Real>& to, const Jet<Real, size>& jet) {
#pragma unroll
      for (int c = 0; c < size; ++c) to.row(int(blockIdx.y), site * size + c)[neuron] = jet[c];
    };
    f(neuron, load, store);
  });
}

// z in `slopes` becomes the slope jet, and the activated jet goes to `out`.
template <class Real>
__global__ void activate_layer(NetworkShape shape, int channels, int sites, Matrices<Real> slopes, Matrices<Real> out) {
  with_own_jet<Real>(channels, shape.width + 1, sites, [&](int neuron, const auto& load, const auto& store) {
    using Neuron = Activated<Real, std::tuple_size_v<decltype(load(slopes))>>;
    if (neuron == shape.width) return store(out, Neuron::constant(1).jet);
    with_activation(shape.activation, [&](auto function) {
      const Neuron activated = Neuron::template of<function>(load(slopes));
      store(out, activated.jet);
      store(slopes, activated.slope);
    });
  });
}

template <class Real>
__global__ void deactivate_layer(int width, int channels, int sites, Matrices<Real> slopes, Matrices<Real> adjoints) {
  with_own_jet<Real>(channels, width, sites, [&](int /*neuron*/, const auto& load, const auto& store) {
    store(adjoints, activate_adjoint(load(slopes), load(adjoints)));
  });
}

// Replaces the network's outputs by their adjoints, and chooses the next group or ends the step.
template <class Real>
__global__ void __launch_bounds__(block_threads) evaluate_losses(Batch<Real> batch, Matrices<Real> outputs, int sites) {
  using Team = Block<Real>;
  Context<Real>& context = batch.runs[blockIdx.x].context;
  const SiteGroup<Real> group = batch.runs[blockIdx.x].group;
  const int rows = context.task.rows;
  const int fan_out = context.task.network.outputs;
  const auto for_each_entry = [&](int count, const auto& f) {
    Team::for_each(count * rows, [&](int k) {
      const int site = k / rows;
      f(site, outputs.row(int(blockIdx.x), k / fan_out)[k % fan_out],
        context.jets[k % rows * context.jets_stride + site]);
    });
    Team::sync();
  };

  for_each_entry(group.count, [](int /*site*/, const Real& output, Real& jet) { jet = output; });
  const int done = group.count > 0 && group_loss<Team>(context, group) ? group.count : 0;
  for_each_entry(sites, [&](int site, Real& output, const Real& jet) { output = site < done ? jet : 0; });
  if (group.count == 0) return;
  const SiteGroup<Real> next = next_group<Team>(context, group.first + done, layered_group_size);
  announce(batch, next, next.count == 0 && end_step<Team>(context));
}

template <class Real>
__global__ void update_weights(Batch<Real> batch) {
  const int run = int(blockIdx.y);
  const RunRecord& record = batch.runs[run].context.run;
  const int size = batch.fleet.layout.size();
  const int i = int(blockIdx.x * block_threads + threadIdx.x) * Pack<Real>::lanes;
  if (!batch.runs[run].updates || i >= size) return;
  Real* const moments = batch.fleet.state(batch.slots[run]) + size + i;
  Moments<Real>::load(moments, size)
      .update(Adam<Real>(record.settings.learning_rate, record.step - 1), batch.gradients + batch.offset(run) + i,
              batch.weights + batch.offset(run) + i, moments, size);
}

}  // namespace pinnfleet::cuda
