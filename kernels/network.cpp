#include "kernels/network.hpp"

#include <cmath>

#include "kernels/random.hpp"

namespace pinnfleet {

std::vector<double> initial_weights(const NetworkShape& shape, std::uint64_t seed) {
  std::vector<double> weights(shape.weight_count());
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const double limit = std::sqrt(6.0 / (shape.fan_in(layer) + shape.fan_out(layer)));
    const std::size_t first = shape.matrix_offset(layer);
    std::array<float, 4> uniform{};
    for (std::size_t i = 0; first + i < shape.bias_offset(layer); ++i) {
      if (i % 4 == 0) uniform = uniform_block(seed, RandomStream::weights, layer, i / 4);
      weights[first + i] = static_cast<float>((2.0 * uniform[i % 4] - 1) * limit);
    }
  }
  return weights;
}

}  // namespace pinnfleet
