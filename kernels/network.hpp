// The shape of a multilayer perceptron of one input, and the order of its weights outside the backends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pinnfleet {

enum class Activation { swish, tanh, sin };

// A jet holds a value and its derivatives: at most this many numbers.
constexpr int max_channels = 5;

// Weights lie layer after layer, from the input on: the matrix as [out][in], then the bias.
struct NetworkShape {
  int depth = 4;  // hidden layers
  int width = 50;
  int outputs = 1;
  Activation activation = Activation::swish;

  [[nodiscard]] constexpr int layers() const { return depth + 1; }
  [[nodiscard]] constexpr int fan_in(int layer) const { return layer == 0 ? 1 : width; }
  [[nodiscard]] constexpr int fan_out(int layer) const { return layer == depth ? outputs : width; }
  [[nodiscard]] constexpr std::size_t matrix_offset(int layer) const {
    return layer == 0 ? 0 : std::size_t(width) * (2 + std::size_t(layer - 1) * (width + 1));
  }
  [[nodiscard]] constexpr std::size_t bias_offset(int layer) const {
    return matrix_offset(layer) + std::size_t(fan_in(layer)) * fan_out(layer);
  }
  [[nodiscard]] constexpr std::size_t weight_count() const { return bias_offset(depth) + outputs; }
  bool operator==(const NetworkShape&) const = default;
};

// Glorot-uniform matrices and zero biases. The values are exact in float32, so both precisions start alike.
std::vector<double> initial_weights(const NetworkShape& shape, std::uint64_t seed);

}  // namespace pinnfleet
