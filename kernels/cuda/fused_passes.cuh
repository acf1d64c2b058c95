// The network's forward and backward pass inside the fused kernel.
//
// Sites go through in tiles of 16, between two buffers in shared memory. A warp owns 8 neurons, so a thread holds every
// channel of its 2 sites × 2 neurons and applies the activation in registers. In the backward pass a warp needs only
// its own neurons' activations for its columns of the weight gradient. So a layer takes one barrier each way, and no
// sum needs an atomic.
#pragma once

#include "kernels/cuda/fused_header.cuh"
#include "kernels/cuda/tile_product.cuh"

namespace pinnfleet::cuda {

template <class Real, Math Kind, int Channels, Activation Function>
class FusedPasses {
  using Team = Block<Real>;
  using Two = Pack<Real, 2>;
  using Four = Quad<Real>;
  using Jets = Fragments<Real, Channels>;  // [channel][2·neuron + site]

 public:
  // Out of line, so that the layer loops have the registers to themselves.
  PINNFLEET_OUTLINE static void forward(const Real* sites, int count) { FusedPasses().forward_tiles(sites, count); }
  PINNFLEET_OUTLINE static void backward(const Real* sites, int count) { FusedPasses().backward_tiles(sites, count); }

 private:
  // The network's input at a thread's two sites, and its derivative in t.
  struct Inputs {
    std::array<Real, 2> sites;
    Real slope;
  };
  struct ActivatedJets {
    Jets jet, slope;
  };

  PINNFLEET_INLINE void forward_tiles(const Real* sites, int count) const {
    const NetworkShape& shape = layout_.shape;
    int side = 0;
#pragma unroll 1
    for (int first = 0; first < count; first += tile_rows) {
      const Inputs inputs = inputs_at(sites, first, count);
#pragma unroll 1
      for (int layer = 0; layer < shape.depth; ++layer, side ^= 1) {
        for_each_owned([&](int neuron) {
          Jets z;
          if (layer == 0) {
            z = first_layer(inputs, neuron);
          } else {
            z = tile_product<Kind, Product::forward, Channels>(buffer(side), matrix(layer) + neuron * stride(),
                                                               stride(), shape.width + 1);
            store(z, stash(first, layer), neuron);
          }
          store(activated(z, neuron).jet, buffer(side ^ 1), neuron);
        });
        Team::sync();
      }
      output_layer(buffer(side), first, count);
    }
    Team::sync();
  }

  PINNFLEET_INLINE void backward_tiles(const Real* sites, int count) const {
#pragma unroll 1
    for (int first = 0; first < count; first += tile_rows) {
      const Inputs inputs = inputs_at(sites, first, count);
      load_adjoints(buffer(0), first, count);
      Team::sync();
#pragma unroll 1
      for (int layer = layout_.shape.depth, side = 0; layer > 0; --layer, side ^= 1) {
        for_each_owned([&](int neuron) { back_through(layer, neuron, inputs, first, buffer(side), buffer(side ^ 1)); });
        Team::sync();
      }
    }
  }

  // From the adjoints of a layer's outputs, for 8 of its inputs: their columns of the gradient, and their adjoints
  // before the activation, which go to `next`. Their place in `next` holds the activations in between.
  PINNFLEET_INLINE void back_through(int layer, int neuron, const Inputs& inputs, int first, const Real* adjoints,
                                     Real* next) const {
    const int fan_out = layout_.shape.fan_out(layer);
    const Jets z = layer == 1 ? first_layer(inputs, neuron) : load(stash(first, layer - 1), neuron);
    Jets adjoint = tile_product<Kind, Product::backward, Channels>(adjoints, matrix(layer) + neuron, stride(), fan_out);
    const ActivatedJets hidden = activated(z, neuron);
    store(hidden.jet, next, neuron);
#pragma unroll
    for (int k = 0; k < 4; ++k) set_jet(adjoint, k, activate_adjoint(jet_at(hidden.slope, k), jet_at(adjoint, k)));
    __syncwarp();

    Real* const columns = gradient() + layout_.offset(layer) + neuron + lane_column();
    for_each_block<4, 2, 1>(divide_up(fan_out, tile_rows), [&](int tile, auto tiles) {
      const auto sums = tile_product<Kind, Product::gradient, Channels, tiles>(adjoints + start_of(tile * tile_rows),
                                                                               next + start_of(neuron), stride());
#pragma unroll
      for (int k = 0; k < 2 * tiles; ++k) {
        const int row = (tile + k / 2) * tile_rows + 2 * lane_row() + k % 2;
        const Two sum = Two::of([&](int column) { return sums[k / 2].v[2 * column + k % 2]; });
        if (row < fan_out) (Two::load(columns + row * stride()) + sum).store(columns + row * stride());
      }
    });
    __syncwarp();
    if (layer == 1) {
      add_first_layer_gradient(adjoint, inputs, neuron);
    } else {
      store(adjoint, next, neuron);
    }
  }

  // Too cheap for a product or the stash.
  [[nodiscard]] PINNFLEET_INLINE Jets first_layer(const Inputs& inputs, int neuron) const {
    const Four rows = Four::load(weights() + 2 * (neuron + lane_column()));
    Jets z;
    z[0] = Four::of([&](int k) { return rows.v[k & 2] * inputs.sites[k % 2] + rows.v[k | 1]; });
    z[1] = Four::of([&](int k) { return rows.v[k & 2] * inputs.slope; });
#pragma unroll
    for (int c = 2; c < Channels; ++c) z[c] = Four(0);
    return z;
  }

  PINNFLEET_INLINE void add_first_layer_gradient(const Jets& adjoint, const Inputs& inputs, int neuron) const {
    const auto& value = adjoint[0].v;
    const auto& slope = adjoint[1].v;
    Four sums = Four::of([&](int k) {
      if (k % 2 == 1) return value[k - 1] + value[k];
      return value[k] * inputs.sites[0] + value[k + 1] * inputs.sites[1] + (slope[k] + slope[k + 1]) * inputs.slope;
    });
#pragma unroll
    for (int distance = 4; distance < warp_lanes; distance *= 2) {
      sums = Four::of([&](int k) { return sums.v[k] + __shfl_xor_sync(all_lanes, sums.v[k], distance); });
    }
    Real* const rows = gradient() + 2 * (neuron + lane_column());
    if (lane_row() == 0 && neuron + lane_column() < layout_.shape.width) (Four::load(rows) + sums).store(rows);
  }

  [[nodiscard]] PINNFLEET_INLINE ActivatedJets activated(const Jets& z, int neuron) const {
    ActivatedJets result;
    const auto set = [&](int k, const Activated<Real, Channels>& one) {
      set_jet(result.jet, k, one.jet);
      set_jet(result.slope, k, one.slope);
    };
#pragma unroll
    for (int k = 0; k < 4; ++k) set(k, Activated<Real, Channels>::template of<Function>(jet_at(z, k)));
    if (neuron + tile_columns > layout_.shape.width) {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int beyond = neuron + lane_column() + k / 2 - layout_.shape.width;
        if (beyond >= 0) set(k, Activated<Real, Channels>::constant(beyond == 0 ? 1 : 0));
      }
    }
    return result;
  }

  // Calls f(channel, first output, entries, present) for the 16×8 tiles of the network's jets, a warp for each. Entry k
  // of the thread's quad lies at entries(k) in context.jets if present(k). The last warps go first: they own the
  // fewest neurons.
  template <class F>
  PINNFLEET_INLINE void for_each_output_tile(int first, int count, const F& f) const {
    const int outputs = layout_.shape.outputs;
    const int site = first + lane_row();
#pragma unroll 1
    for (int tile = block_warps - 1 - warp_index(); tile / Channels * tile_columns < outputs; tile += block_warps) {
      const int channel = tile % Channels;
      const int output = tile / Channels * tile_columns;
      const int apart = context_.jets_stride;
      Real* const entries = context_.jets + ((channel * outputs + output + lane_column()) * apart + site);
      f(
          channel, output, [&](int k) -> Real& { return entries[k / 2 * apart + k % 2 * 8]; },
          [&](int k) { return site + k % 2 * 8 < count && output + lane_column() + k / 2 < outputs; });
    }
  }

  PINNFLEET_INLINE void output_layer(const Real* in, int first, int count) const {
    for_each_output_tile(first, count, [&](int channel, int output, const auto& entry, const auto& present) {
      const auto z = tile_product<Kind, Product::forward, Channels, 1>(
          in + channel * tile_size, matrix(layout_.shape.depth) + output * stride(), stride(), layout_.shape.width + 1);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (present(k)) entry(k) = z[0].v[k];
      }
    });
  }

  PINNFLEET_INLINE void load_adjoints(Real* to, int first, int count) const {
    for_each_output_tile(first, count, [&](int channel, int output, const auto& entry, const auto& present) {
      Four::of([&](int k) {
        return present(k) ? entry(k) : Real(0);
      }).store(to + own_quad(output) + channel * tile_size);
    });
  }

  // Calls f with the first of each 8 hidden neurons that this warp owns.
  template <class F>
  PINNFLEET_INLINE void for_each_owned(const F& f) const {
#pragma unroll 1
    for (int k = warp_index() * tile_columns; k <= layout_.shape.width; k += block_warps * tile_columns) f(k);
  }

  [[nodiscard]] PINNFLEET_INLINE Inputs inputs_at(const Real* sites, int first, int count) const {
    const auto site = [&](int i) { return i < count ? sites[i] : Real(0); };
    return {{site(first + lane_row()), site(first + lane_row() + 8)}, context_.inverse_time_scale};
  }

  PINNFLEET_INLINE static int start_of(int neuron) { return neuron * Channels * tile_rows; }
  PINNFLEET_INLINE static int own_quad(int neuron) { return start_of(neuron) + quad_place(lane_row(), lane_pair()); }
  PINNFLEET_INLINE static void store(const Jets& jets, Real* to, int neuron) {
#pragma unroll
    for (int c = 0; c < Channels; ++c) jets[c].store(to + own_quad(neuron) + c * tile_size);
  }
  PINNFLEET_INLINE static Jets load(const Real* from, int neuron) {
    Jets jets;
#pragma unroll
    for (int c = 0; c < Channels; ++c) jets[c] = Four::load(from + own_quad(neuron) + c * tile_size);
    return jets;
  }
  PINNFLEET_INLINE static Jet<Real, Channels> jet_at(const Jets& jets, int k) {
    Jet<Real, Channels> jet;
#pragma unroll
    for (int c = 0; c < Channels; ++c) jet[c] = jets[c].v[k];
    return jet;
  }
  PINNFLEET_INLINE static void set_jet(Jets& jets, int k, const Jet<Real, Channels>& jet) {
#pragma unroll
    for (int c = 0; c < Channels; ++c) jets[c].v[k] = jet[c];
  }

  PINNFLEET_INLINE static Real* weights() { return shared_array<Real>(FusedPlan<Real>::header); }
  [[nodiscard]] PINNFLEET_INLINE int stride() const { return layout_.stride; }
  [[nodiscard]] PINNFLEET_INLINE Real* matrix(int layer) const { return weights() + layout_.offset(layer); }
  [[nodiscard]] PINNFLEET_INLINE Real* gradient() const { return shared_array<Real>(places_.gradient); }
  [[nodiscard]] PINNFLEET_INLINE Real* buffer(int side) const {
    return shared_array<Real>(places_.buffers + side * places_.buffer_size);
  }
  // A hidden layer's jets before the activation, from the second layer on.
  [[nodiscard]] PINNFLEET_INLINE Real* stash(int first, int layer) const {
    return places_.stash + start_of(stride()) * (first / tile_rows * (layout_.shape.depth - 1) + layer - 1);
  }

  const Context<Real>& context_ = fused_header<Real>().context;
  const WeightLayout layout_ = fused_header<Real>().layout;
  const NetworkPlaces<Real> places_ = fused_header<Real>().places;
};

}  // namespace pinnfleet::cuda
