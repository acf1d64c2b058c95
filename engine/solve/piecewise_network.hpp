// A trajectory as a row of time windows, each with a network of one tanh layer over s in [-1, 1].
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/window_algebra.hpp"

namespace pinnfleet {

using WindowPoints = std::array<double, window_points>;

// The collocation points: Chebyshev's, with both ends, as shares of the window's length.
const WindowPoints& collocation_shares();

// The hidden layer that a trajectory's windows share, drawn from a seed.
//
// Its neurons are so nearly dependent that normal equations in their own weights would keep no digit. Training works
// instead on combinations of them that vanish at s = -1 and have orthonormal slopes.
struct HiddenLayer {
  HiddenLayer(std::uint64_t seed, int draw);

  std::vector<double> weights;       // the slopes, then the biases
  std::vector<double> combinations;  // [function][neuron]
  std::vector<double> at_start;      // each neuron at s = -1
  WindowBasis basis{};
};

struct PiecewiseNetwork {
  int outputs = 0;
  double t_start = 0;
  std::vector<double> hidden;  // as HiddenLayer::weights
  std::vector<double> ends;    // of each window, less t_start; the next one starts there
  std::vector<double> matrix;  // the output layers, as [window][output][neuron]
  std::vector<double> bias;    // [window][output]

  // Adds a window that begins at `first`. `coefficients` are on the layer's basis, as [output][function].
  void append(const HiddenLayer& layer, double end, std::span<const double> first,
              std::span<const double> coefficients);
  // Drops the windows that begin at or after t.
  void cut_at(double t);
  [[nodiscard]] std::size_t window_of(double t) const;
  // [time][output]. Needs a window; beyond the ends, the outer windows go on.
  [[nodiscard]] std::vector<double> operator()(std::span<const double> times, int derivative = 0) const;
};

}  // namespace pinnfleet
