#include "kernels/regimes/design.hpp"

#include <cmath>

#include "kernels/random.hpp"

namespace pinnfleet::regimes {

Stack Stack::of(const std::vector<int>& sizes, Nonlinearity nonlinearity) {
  Stack stack = {static_cast<int>(sizes.size()) - 1, {}, nonlinearity};
  for (std::size_t k = 0; k < sizes.size(); ++k) stack.sizes.at(k) = sizes[k];
  return stack;
}

std::vector<Tensor> tensors_of(const Design& design) {
  std::vector<Tensor> tensors;
  if (design.encodes()) {
    const Lstm& lstm = design.lstm;
    tensors = {{"lstm.weight_ih_l0", 0, lstm.gates(), lstm.inputs, lstm.hidden},
               {"lstm.weight_hh_l0", lstm.recurrent_offset(), lstm.gates(), lstm.hidden, lstm.hidden},
               {"lstm.bias_ih_l0", lstm.bias_offset(), lstm.gates(), 0, lstm.hidden},
               {"lstm.bias_hh_l0", lstm.bias_offset() + lstm.gates(), lstm.gates(), 0, lstm.hidden}};
  }
  const auto add = [&](const std::string& name, const Stack& stack, int offset) {
    for (int layer = 0; layer < stack.layers; ++layer) {
      const std::string prefix = name + '.' + std::to_string(layer);
      const int in = stack.sizes[layer];
      const int out = stack.sizes[layer + 1];
      tensors.push_back({prefix + ".weight", offset + stack.matrix_offset(layer), out, in, in});
      tensors.push_back({prefix + ".bias", offset + stack.bias_offset(layer), out, 0, in});
    }
  };
  add("head", design.head, design.head_offset());
  if (!design.generates_weights) add("generator", design.generator, design.generator_offset());
  return tensors;
}

std::vector<double> initial_weights(const Design& design, const Initialisation& initialisation, std::uint64_t seed) {
  std::vector<double> weights(design.size());
  std::uint32_t sequence = 0;
  for (const Tensor& tensor : tensors_of(design)) {
    const bool glorot = initialisation.glorot && tensor.columns > 0;
    const double limit = std::sqrt(glorot ? 6.0 / (tensor.rows + tensor.columns) : 1.0 / tensor.fan_in);
    std::array<float, 4> uniform{};
    for (int i = 0; i < tensor.count(); ++i) {
      if (i % 4 == 0) uniform = uniform_block(seed, RandomStream::weights, sequence, i / 4);
      const bool of_time = tensor.offset == design.generator_offset() && i % tensor.columns == 0;
      const double gain = of_time ? initialisation.time_gain : 1;
      weights[tensor.offset + i] = static_cast<float>((2.0 * uniform[i % 4] - 1) * limit * gain);
    }
    ++sequence;
  }
  return weights;
}

}  // namespace pinnfleet::regimes
