// A network that is conditioned on a trajectory's regime, and the schedule by which it learns.
//
// Every method is the same chain: an optional LSTM reads the window, a head turns its last state (or else the known
// parameter) into a code, and a generator of t either reads the code or takes it as its weights.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/context.hpp"

namespace pinnfleet::regimes {

enum class Nonlinearity { tanh, relu, swish };

// A multilayer perceptron. Weights lie layer after layer: the matrix as [out][in], then the bias. With no layers it is
// the identity.
struct Stack {
  static constexpr int max_layers = 6;

  int layers = 0;
  std::array<int, max_layers + 1> sizes{};
  Nonlinearity nonlinearity = Nonlinearity::tanh;

  static Stack of(const std::vector<int>& sizes, Nonlinearity nonlinearity);

  [[nodiscard]] constexpr int outputs() const { return sizes[layers]; }
  [[nodiscard]] constexpr int matrix_offset(int layer) const {
    int offset = 0;
    for (int k = 0; k < layer; ++k) offset += (sizes[k] + 1) * sizes[k + 1];
    return offset;
  }
  [[nodiscard]] constexpr int bias_offset(int layer) const {
    return matrix_offset(layer) + sizes[layer] * sizes[layer + 1];
  }
  [[nodiscard]] constexpr int weight_count() const { return matrix_offset(layers); }
};

// As PyTorch's nn.LSTM has it: weight_ih, weight_hh, bias_ih, bias_hh, each with the gates in the order i, f, g, o.
struct Lstm {
  int inputs = 0;
  int hidden = 0;  // 0 if the method has no encoder
  int steps = 0;

  [[nodiscard]] constexpr int gates() const { return 4 * hidden; }
  [[nodiscard]] constexpr int recurrent_offset() const { return gates() * inputs; }
  [[nodiscard]] constexpr int bias_offset() const { return gates() * (inputs + hidden); }
  [[nodiscard]] constexpr int weight_count() const { return bias_offset() + 2 * gates(); }
  // The kernels multiply by one matrix, whose columns serve the hidden state, the inputs and the constant 1.
  [[nodiscard]] constexpr int joined() const { return hidden + inputs + 1; }
};

// What a step updates: the encoder on the metric loss, the generator on the physics and the data, or both on all three.
enum class Phase { metric, generator, joint };

struct Schedule {
  int steps = 0;
  int metric_steps = 0;
  int generator_steps = 0;  // follow those
  int joint_interval = 1;   // afterwards every so many steps one is joint, and the others update the generator
  double learning_rate = 1e-3;
  bool anneal = false;         // the rate warms up and then falls to zero, while the physics gains weight
  double clip = 0;             // of the gradient's norm; 0 for none
  bool orthogonalise = false;  // Adam's update of each hidden matrix

  [[nodiscard]] constexpr Phase phase(int step) const {
    if (step < metric_steps) return Phase::metric;
    const int interleaved = step - metric_steps - generator_steps;
    return interleaved >= 0 && interleaved % joint_interval == 0 ? Phase::joint : Phase::generator;
  }
  // Multiplies alpha. Early on, a heavy residual would draw all of a regime's trajectories to one solution.
  [[nodiscard]] constexpr double physics_share(int step) const { return anneal ? (step + 1.0) / steps : 1; }
  [[nodiscard]] constexpr double rate(int step) const {
    constexpr double warm_up = 0.02;
    const double share = (step + 0.5) / steps;
    return learning_rate * (anneal ? std::min(share / warm_up, (1 - share) / (1 - warm_up)) : 1);
  }
};

// The weights lie as: the LSTM's, the head's, zeros up to a multiple of pack_padding, the generator's, zeros likewise.
struct Design {
  Lstm lstm;
  Stack head;
  Stack generator;
  bool generates_weights = false;  // the code is the generator's weights, and not its inputs after t
  int order = 1;                   // the highest derivative in t that the loss reads

  // The generator's first input is time_offset + time_rate·(t - t_start).
  double time_offset = 0;
  double time_rate = 1;

  int batch = 32;          // trajectories in a step
  int times = 32;          // drawn for each of them
  int free_times = 0;      // how many of those fall between the samples, and so serve the physics alone
  double supervision = 0;  // the weight, beside the metric loss, of the squared error of code[0] as the parameter
  // Whether each trajectory is joined by a blend of its window and parameter with its neighbour's in the batch. A blend
  // must start at the blend of their starts, and solve the equations from there.
  bool blends = false;
  double blend_reach =
      0;  // the neighbour's share is up to a half, and down to minus this if their parameters are equal
  Schedule schedule{};

  [[nodiscard]] constexpr bool encodes() const { return lstm.hidden > 0; }
  // While the encoder rests, a trajectory's code stays the same.
  [[nodiscard]] constexpr bool reuses_codes(int step) const {
    return !blends && step >= schedule.metric_steps && step < schedule.metric_steps + schedule.generator_steps;
  }
  [[nodiscard]] constexpr int head_offset() const { return lstm.weight_count(); }
  [[nodiscard]] constexpr int generator_offset() const {
    return round_up(head_offset() + head.weight_count(), pack_padding);
  }
  [[nodiscard]] constexpr int generator_weights() const { return generates_weights ? 0 : generator.weight_count(); }
  [[nodiscard]] constexpr int size() const { return generator_offset() + round_up(generator_weights(), pack_padding); }
  [[nodiscard]] constexpr int parameters() const { return head_offset() + head.weight_count() + generator_weights(); }
  [[nodiscard]] constexpr int latent() const { return encodes() ? head.outputs() : 0; }
};

// A matrix or a bias among a design's weights.
struct Tensor {
  std::string name;  // as a PyTorch module would have it
  int offset;
  int rows;
  int columns;  // 0 for a bias
  int fan_in;

  [[nodiscard]] int count() const { return rows * std::max(columns, 1); }
};

std::vector<Tensor> tensors_of(const Design& design);

// How weights start.
struct Initialisation {
  bool glorot = false;   // matrices; otherwise as PyTorch does, uniform within ±1/√fan_in
  double time_gain = 1;  // multiplies the generator's weights of t
};

// The values are exact in float32.
std::vector<double> initial_weights(const Design& design, const Initialisation& initialisation, std::uint64_t seed);

}  // namespace pinnfleet::regimes
