// How a network's weights lie on the GPU.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/task.hpp"

namespace pinnfleet::cuda {

// Each layer is a matrix [out][in + 1] whose last column is the bias. A hidden layer has an extra neuron that is always
// 1, so the bias and its gradient need no code of their own. Rows are padded with zeros to an odd multiple of 8, which
// keeps the tile products clear of bank conflicts. The first layer's rows are just (weight, bias).
struct WeightLayout {
  NetworkShape shape;
  int stride;

  explicit constexpr WeightLayout(const NetworkShape& network)
      : shape(network), stride(round_up(std::max(network.width + 1, network.outputs), 8) | 8) {}

  [[nodiscard]] constexpr int row_stride(int layer) const { return layer == 0 ? 2 : stride; }
  [[nodiscard]] constexpr int offset(int layer) const {
    return layer == 0 ? 0 : round_up(2 * shape.width, 16) + (layer - 1) * shape.width * stride;
  }
  [[nodiscard]] constexpr int size() const { return offset(shape.depth) + shape.outputs * stride; }
  // Tile products read up to 8 rows past a layer's end.
  [[nodiscard]] constexpr int padded_size() const { return offset(shape.depth) + round_up(shape.outputs, 8) * stride; }

  // Calls f(place in NetworkShape's order, place here) for every weight.
  template <class F>
  void for_each_weight(const F& f) const {
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const int fan_in = shape.fan_in(layer);
      for (int o = 0; o < shape.fan_out(layer); ++o) {
        const int row = offset(layer) + o * row_stride(layer);
        const std::size_t plain_row = shape.matrix_offset(layer) + std::size_t(o) * fan_in;
        for (int i = 0; i < fan_in; ++i) f(plain_row + i, row + i);
        f(shape.bias_offset(layer) + o, row + fan_in);
      }
    }
  }
};

}  // namespace pinnfleet::cuda
