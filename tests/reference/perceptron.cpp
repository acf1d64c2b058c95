#include "tests/reference/perceptron.hpp"

#include <algorithm>
#include <utility>

namespace pinnfleet::oracle {
namespace {

template <class T>
Series<T> activate(Activation kind, const Series<T>& z) {
  if (kind == Activation::swish) return series_swish(z);
  return kind == Activation::tanh ? series_tanh(z) : series_sin(z);
}

// The adjoint of z, one term at a time, from that of activate(z).
Series<double> pull_back(Activation kind, const Series<double>& z, const Series<double>& adjoint) {
  Series<double> result{};
  for (int j = 0; j < series_terms; ++j) {
    Series<Dual<double>> moved;
    std::ranges::copy(z, moved.begin());
    moved[j].slope = 1;
    const Series<Dual<double>> activated = activate(kind, moved);
    for (int k = 0; k < series_terms; ++k) result[j] += adjoint[k] * activated[k].slope;
  }
  return result;
}

}  // namespace

Perceptron::Perceptron(const NetworkShape& shape, std::span<const double> weights, const Series<double>& input)
    : activation_(shape.activation), weights_(weights) {
  Signals inputs = {input};
  std::size_t next = 0;
  for (int layer = 0; layer <= shape.depth; ++layer) {
    const std::size_t matrix = next;
    Signals sums(layer < shape.depth ? shape.width : shape.outputs);
    for (Series<double>& sum : sums) {
      for (const Series<double>& signal : inputs) {
        for (int k = 0; k < series_terms; ++k) sum[k] += weights[next] * signal[k];
        ++next;
      }
    }
    for (Series<double>& sum : sums) sum[0] += weights[next++];
    layers_.push_back({matrix, std::exchange(inputs, {}), sums});
    for (const Series<double>& sum : sums) inputs.push_back(activate(activation_, sum));
  }
}

void Perceptron::add_gradient(Signals adjoint, std::span<double> gradient) const {
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    if (layer != layers_.rbegin()) {
      for (std::size_t i = 0; i < adjoint.size(); ++i) adjoint[i] = pull_back(activation_, layer->sums[i], adjoint[i]);
    }
    Signals below(layer->inputs.size());
    std::size_t next = layer->matrix;
    for (const Series<double>& above : adjoint) {
      for (std::size_t j = 0; j < below.size(); ++j, ++next) {
        double sum = 0;
        for (int k = 0; k < series_terms; ++k) sum += above[k] * layer->inputs[j][k];
        for (int k = 0; k < series_terms; ++k) below[j][k] += above[k] * weights_[next];
        gradient[next] += sum;
      }
    }
    for (const Series<double>& above : adjoint) gradient[next++] += above[0];
    adjoint = std::move(below);
  }
}

}  // namespace pinnfleet::oracle
