#include "engine/solve/piecewise_network.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/dense_algebra.hpp"
#include "kernels/random.hpp"

namespace pinnfleet {
namespace {

constexpr NetworkShape window_shape(int outputs) { return {1, window_width, outputs, Activation::tanh}; }

}  // namespace

const WindowPoints& collocation_shares() {
  static const WindowPoints shares = [] {
    WindowPoints at{};
    for (int m = 0; m < window_points; ++m) at[m] = (1 - std::cos(std::numbers::pi * m / (window_points - 1))) / 2;
    return at;
  }();
  return shares;
}

// Steeper neurons, or centres within the window only, fit a straight line to fewer than 12 digits. Flatter ones are
// dependent in float64.
HiddenLayer::HiddenLayer(std::uint64_t seed, int draw)
    : weights(std::size_t{2} * window_width),
      combinations(std::size_t{window_width} * window_width),
      at_start(window_width) {
  constexpr double slope = 0.72;
  constexpr double farthest_centre = 3;
  for (int h = 0; h < window_width; ++h) {
    const auto random = uniform_block(seed, RandomStream::weights, draw, h);
    const double centre = farthest_centre * ((2 * h + 0.5 + random[0]) / window_width - 1);
    weights[h] = slope * (0.97 + 0.06 * random[1]);
    weights[window_width + h] = -weights[h] * centre;
  }

  // An identity for an output layer shows each neuron's jet.
  constexpr NetworkShape shape = window_shape(window_width);
  std::vector<double> network = weights;
  network.resize(shape.weight_count());
  for (std::size_t h = 0; h < window_width; ++h) network[shape.matrix_offset(1) + h * (window_width + 1)] = 1;
  WindowPoints sites = collocation_shares();
  for (double& site : sites) site = 2 * site - 1;
  std::vector<double> jets(2 * basis.values.size());
  cpu::evaluate_network(shape, network, 1, 1, sites, jets);

  const auto values = std::span(jets).first(basis.values.size());
  const auto slopes = std::span(jets).last(basis.slopes.size());
  for (std::size_t h = 0; h < window_width; ++h) {
    at_start[h] = values[h * window_points];
    for (double& value : values.subspan(h * window_points, window_points)) value -= at_start[h];
  }
  cpu::orthonormal_combinations(window_width, slopes, combinations);
  cpu::combine_rows(window_width, combinations, values, basis.values);
  cpu::combine_rows(window_width, combinations, slopes, basis.slopes);
}

void PiecewiseNetwork::append(const HiddenLayer& layer, double end, std::span<const double> first,
                              std::span<const double> coefficients) {
  ends.push_back(end);
  matrix.resize(matrix.size() + coefficients.size());
  const auto added = std::span(matrix).last(coefficients.size());
  cpu::combine_rows(window_width, coefficients, layer.combinations, added);
  for (std::size_t o = 0; o < first.size(); ++o) {
    const double* const row = &added[o * window_width];
    bias.push_back(first[o] - std::inner_product(row, row + window_width, layer.at_start.begin(), 0.0));
  }
}

void PiecewiseNetwork::cut_at(double t) {
  const std::size_t kept = std::ranges::lower_bound(ends, t - t_start) - ends.begin() + 1;
  ends.resize(std::min(kept, ends.size()));
  bias.resize(ends.size() * outputs);
  matrix.resize(bias.size() * window_width);
}

std::size_t PiecewiseNetwork::window_of(double t) const {
  return std::lower_bound(ends.begin(), ends.end() - 1, t - t_start) - ends.begin();
}

std::vector<double> PiecewiseNetwork::operator()(std::span<const double> times, int derivative) const {
  const NetworkShape shape = window_shape(outputs);
  const std::size_t count = outputs;
  std::vector<double> weights = hidden;
  weights.resize(shape.weight_count());
  std::vector<double> rows(times.size() * count);
  std::vector<double> sites;
  std::vector<double> values;
  for (std::size_t first = 0; first < times.size(); first += sites.size()) {
    const std::size_t window = window_of(times[first]);
    const double start = window == 0 ? 0 : ends[window - 1];
    sites.clear();
    for (std::size_t i = first; i < times.size() && window_of(times[i]) == window; ++i) {
      sites.push_back(2 * (times[i] - t_start - start) / (ends[window] - start) - 1);
    }
    std::copy_n(&matrix[window * count * window_width], count * window_width, &weights[shape.matrix_offset(1)]);
    std::copy_n(&bias[window * count], count, &weights[shape.bias_offset(1)]);
    values.resize((derivative + 1) * count * sites.size());
    const double scale = std::pow(2 / (ends[window] - start), derivative);
    cpu::evaluate_network(shape, weights, 1, derivative, sites, values);
    for (std::size_t i = 0; i < sites.size(); ++i) {
      for (std::size_t o = 0; o < count; ++o)
        rows[(first + i) * count + o] = scale * values[(derivative * count + o) * sites.size() + i];
    }
  }
  return rows;
}

}  // namespace pinnfleet
