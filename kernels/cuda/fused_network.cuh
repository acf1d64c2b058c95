// The network inside the fused kernel: the Network of train_step (kernels/math/step.hpp).
//
// Sites go through in tiles of 16. A buffer holds a tile's jets as [channel][site][neuron], and each channel is one
// 16-row tile of a product. A warp owns 8 neurons, so a thread holds every channel of its 2 sites × 2 neurons and
// applies the activation in registers. In the backward pass a warp needs only its own neurons' activations for its
// part of the weight gradient. So a layer takes one barrier each way, and no sum needs an atomic.
#pragma once

#include "kernels/cuda/fused_header.cuh"
#include "kernels/cuda/tile_product.cuh"

namespace pinnfleet::cuda {

template <class Real, Math Kind, int Channels, Activation Function>
class FusedPasses {
  using Team = Block<Real>;
  using Two = Pack<Real, 2>;
  using Four = Pack<Real, 4>;
  using Jets = Fragments<Real, Channels>;  // [channel][2·site + neuron]

 public:
  // Out of line, so that the layer loops have the registers to themselves.
  PINNFLEET_OUTLINE static void forward(const Real* sites, int count) { FusedPasses().forward({sites, 0, count}); }
  PINNFLEET_OUTLINE static void backward(const Real* sites, int first, int count) {
    FusedPasses().backward({sites, first, count});
  }

 private:
  PINNFLEET_INLINE void forward(const SiteGroup<Real>& group) const {
    const NetworkShape& shape = layout_.shape;
    int side = 0;
#pragma unroll 1
    for (int first = 0; first < group.count; first += tile_rows) {
      const Inputs inputs = inputs_at(group, first);
#pragma unroll 1
      for (int layer = 0; layer < shape.depth; ++layer, side ^= 1) {
        for_each_owned([&](int neuron) {
          Jets z;
          if (layer == 0) {
            z = first_layer(inputs, neuron);
          } else {
            z = tile_product<Kind, Product::forward, Channels>(buffer(side), matrix(layer) + neuron * stride(),
                                                               stride(), shape.width + 1);
#pragma unroll
            for (int c = 0; c < Channels; ++c) four(z[c]).store(stash(first, layer, neuron, c));
          }
          store(activated(z, neuron).jet, buffer(side ^ 1) + neuron);
        });
        Team::sync();
      }
      output_layer(buffer(side), first, group.count);
    }
    Team::sync();
  }

  PINNFLEET_INLINE void backward(const SiteGroup<Real>& group) const {
    const NetworkShape& shape = layout_.shape;
    if (group.first == 0) {
      using V = Pack<Real>;
      Team::for_each(layout_.size() / V::lanes, [&](int i) { V(0).store(gradient() + i * V::lanes); });
    }
#pragma unroll 1
    for (int first = 0; first < group.count; first += tile_rows) {
      const Inputs inputs = inputs_at(group, first);
      load_adjoints(buffer(0), first, group.count);
      Team::sync();
#pragma unroll 1
      for (int layer = shape.depth, side = 0; layer > 0; --layer, side ^= 1) {
        for_each_owned([&](int neuron) { back_through(layer, neuron, inputs, first, buffer(side), buffer(side ^ 1)); });
        Team::sync();
      }
    }
  }

  // The network's input at a thread's two sites, and its derivative in t.
  struct Inputs {
    std::array<Real, 2> sites;
    Real slope;
  };
  struct ActivatedJets {
    Jets jet, slope;
  };

  PINNFLEET_INLINE static Real* weights() { return shared_array<Real>(FusedPlan<Real>::header); }
  PINNFLEET_INLINE static Four four(const std::array<Real, 4>& x) {
    return Four::of([&](int k) { return x[k]; });
  }
  [[nodiscard]] PINNFLEET_INLINE int stride() const { return layout_.stride; }
  [[nodiscard]] PINNFLEET_INLINE Real* matrix(int layer) const { return weights() + layout_.offset(layer); }
  [[nodiscard]] PINNFLEET_INLINE Real* gradient() const { return shared_array<Real>(places_.gradient); }
  [[nodiscard]] PINNFLEET_INLINE Real* buffer(int side) const {
    return shared_array<Real>(places_.buffers + side * places_.buffer_size);
  }
  [[nodiscard]] PINNFLEET_INLINE Real* stash(int first, int layer, int neuron, int channel) const {
    const int place = ((layer - 1) * stride() + neuron) * Channels * tile_rows + channel * tile_rows * tile_columns;
    return places_.stash + (first / tile_rows * places_.stash_per_tile + place + lane_index() * 4);
  }

  // Calls f with the first of each 8 hidden neurons that this warp owns.
  template <class F>
  PINNFLEET_INLINE void for_each_owned(const F& f) const {
    Team::for_each_group(layout_.shape.width / tile_columns + 1, [&](int k) { f(k * tile_columns); });
  }

  [[nodiscard]] PINNFLEET_INLINE Inputs inputs_at(const SiteGroup<Real>& group, int first) const {
    const auto site = [&](int i) { return i < group.count ? group.sites[i] : Real(0); };
    return {{site(first + lane_row()), site(first + lane_row() + 8)}, context_.inverse_time_scale};
  }

  // Too cheap for a product or the stash.
  [[nodiscard]] PINNFLEET_INLINE Jets first_layer(const Inputs& inputs, int neuron) const {
    const Four rows = Four::load(weights() + 2 * (neuron + lane_column()));
    Jets z{};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      z[0][k] = rows.v[k % 2 * 2] * inputs.sites[k / 2] + rows.v[k % 2 * 2 + 1];
      z[1][k] = rows.v[k % 2 * 2] * inputs.slope;
    }
    return z;
  }

  PINNFLEET_INLINE void add_first_layer_gradient(const Jets& adjoint, const Inputs& inputs, int neuron) const {
    Four sums;
#pragma unroll
    for (int n = 0; n < 2; ++n) {
      sums.v[2 * n] = adjoint[0][n] * inputs.sites[0] + adjoint[0][2 + n] * inputs.sites[1] +
                      (adjoint[1][n] + adjoint[1][2 + n]) * inputs.slope;
      sums.v[2 * n + 1] = adjoint[0][n] + adjoint[0][2 + n];
    }
#pragma unroll
    for (int distance = 4; distance < warp_lanes; distance *= 2) {
      sums = Four::of([&](int k) { return sums.v[k] + __shfl_xor_sync(all_lanes, sums.v[k], distance); });
    }
    Real* const rows = gradient() + 2 * (neuron + lane_column());
    if (lane_row() == 0 && neuron + lane_column() < layout_.shape.width) (Four::load(rows) + sums).store(rows);
  }

  PINNFLEET_INLINE static Jet<Real, Channels> jet_at(const Jets& jets, int k) {
    Jet<Real, Channels> jet;
#pragma unroll
    for (int c = 0; c < Channels; ++c) jet[c] = jets[c][k];
    return jet;
  }
  PINNFLEET_INLINE static void set_jet(Jets& jets, int k, const Jet<Real, Channels>& jet) {
#pragma unroll
    for (int c = 0; c < Channels; ++c) jets[c][k] = jet[c];
  }

  [[nodiscard]] PINNFLEET_INLINE ActivatedJets activated(const Jets& z, int neuron) const {
    ActivatedJets result;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const auto one = activate_neuron<Function>(jet_at(z, k), neuron + lane_column() + k % 2, layout_.shape.width);
      set_jet(result.jet, k, one.jet);
      set_jet(result.slope, k, one.slope);
    }
    return result;
  }

  PINNFLEET_INLINE void store(const Jets& jets, Real* columns) const {
    columns += lane_row() * stride() + lane_column();
#pragma unroll
    for (int half = 0; half < 2 * Channels; ++half) {
      Two::of([&](int n) { return jets[half / 2][half % 2 * 2 + n]; }).store(columns + half * 8 * stride());
    }
  }

  // Calls f(channel, first output) for the 16×8 tiles of the network's jets, a warp for each. The last warps go
  // first: they own the fewest neurons.
  template <class F>
  PINNFLEET_INLINE void for_each_output_tile(const F& f) const {
    const int tiles = Channels * divide_up(layout_.shape.outputs, tile_columns);
#pragma unroll 1
    for (int k = block_warps - 1 - warp_index(); k < tiles; k += block_warps)
      f(k % Channels, k / Channels * tile_columns);
  }

  // Where entry k of a thread's part of such a tile lies in context.jets, or null if it is padding.
  [[nodiscard]] PINNFLEET_INLINE Real* jet_entry(int channel, int output, int first, int count, int k) const {
    const int site = first + lane_row() + k / 2 * 8;
    output += lane_column() + k % 2;
    if (site >= count || output >= layout_.shape.outputs) return nullptr;
    return context_.jets + ((channel * layout_.shape.outputs + output) * context_.jets_stride + site);
  }

  PINNFLEET_INLINE void output_layer(const Real* in, int first, int count) const {
    for_each_output_tile([&](int channel, int output) {
      const auto z = tile_product<Kind, Product::forward, 1>(in + channel * tile_rows * stride(),
                                                             matrix(layout_.shape.depth) + output * stride(), stride(),
                                                             layout_.shape.width + 1);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (Real* const entry = jet_entry(channel, output, first, count, k)) *entry = z[0][k];
      }
    });
  }

  PINNFLEET_INLINE void load_adjoints(Real* to, int first, int count) const {
    for_each_output_tile([&](int channel, int output) {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Real* const entry = jet_entry(channel, output, first, count, k);
        const int row = channel * tile_rows + lane_row() + k / 2 * 8;
        to[row * stride() + output + lane_column() + k % 2] = entry == nullptr ? 0 : *entry;
      }
    });
  }

  // From the adjoints of a layer's outputs, for 8 of its inputs: their columns of the gradient, and their adjoints
  // before the activation, which go to `next`. Those columns of `next` hold the activations in between.
  PINNFLEET_INLINE void back_through(int layer, int neuron, const Inputs& inputs, int first, const Real* adjoints,
                                     Real* next) const {
    const int fan_out = layout_.shape.fan_out(layer);
    Jets z;
    if (layer == 1) {
      z = first_layer(inputs, neuron);
    } else {
#pragma unroll
      for (int c = 0; c < Channels; ++c) z[c] = Four::load(stash(first, layer - 1, neuron, c)).v;
    }
    Jets adjoint = tile_product<Kind, Product::backward, Channels>(adjoints, matrix(layer) + neuron, stride(), fan_out);
    const ActivatedJets hidden = activated(z, neuron);
    store(hidden.jet, next + neuron);
#pragma unroll
    for (int k = 0; k < 4; ++k) set_jet(adjoint, k, activate_adjoint(jet_at(hidden.slope, k), jet_at(adjoint, k)));
    __syncwarp();

    Real* const columns = gradient() + layout_.offset(layer) + neuron + lane_column();
    for_each_block<4, 2, 1>(divide_up(fan_out, tile_rows), [&](int tile, auto tiles) {
      const auto sums = tile_product<Kind, Product::gradient, tiles>(adjoints + tile * tile_rows, next + neuron,
                                                                     stride(), Channels * tile_rows);
#pragma unroll
      for (int k = 0; k < 2 * tiles; ++k) {
        const int row = (tile + k / 2) * tile_rows + 2 * lane_row() + k % 2;
        const Two sum = Two::of([&](int n) { return sums[k / 2][k % 2 * 2 + n]; });
        if (row < fan_out) (Two::load(columns + row * stride()) + sum).store(columns + row * stride());
      }
    });
    __syncwarp();
    if (layer == 1) {
      add_first_layer_gradient(adjoint, inputs, neuron);
    } else {
      store(adjoint, next + neuron);
    }
  }

  const Context<Real>& context_ = fused_header<Real>().context;
  const WeightLayout layout_ = fused_header<Real>().layout;
  const NetworkPlaces<Real> places_ = fused_header<Real>().places;
};

template <class Real, Math Kind, int Channels>
struct FusedNetwork {
  static constexpr int group_size = FusedPlan<Real>::group_size;

  PINNFLEET_INLINE static void forward(const SiteGroup<Real>& group) {
    with_activation(fused_header<Real>().layout.shape.activation, [&](auto function) {
      FusedPasses<Real, Kind, Channels, function>::forward(group.sites, group.count);
    });
  }
  PINNFLEET_INLINE static void backward(const SiteGroup<Real>& group) {
    with_activation(fused_header<Real>().layout.shape.activation, [&](auto function) {
      FusedPasses<Real, Kind, Channels, function>::backward(group.sites, group.first, group.count);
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
