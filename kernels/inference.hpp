// A trained network as a function of time, in the precision in which it was trained.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernels/task.hpp"

namespace pinnfleet {

// What turns a network's outputs into the model's state, as plain data.
struct Readout {
  const int* orders;  // of each output's equation
  const double* x0;
  int outputs, states;
  bool hard;
  double t_start, t_end, time_scale;
};

struct TrainedNetwork {
  NetworkShape shape;
  Precision precision = Precision::f32;
  std::vector<double> weights;
  std::vector<int> orders;
  std::vector<double> x0;
  bool hard = true;  // whether the initial values are built in
  double t_start = 0, t_end = 1, time_scale = 1;

  [[nodiscard]] int channels(bool with_rates) const { return std::ranges::max(orders) + int(with_rates); }
  [[nodiscard]] Readout readout() const {
    return {orders.data(), x0.data(), shape.outputs, int(x0.size()), hard, t_start, t_end, time_scale};
  }

  // For vectors that run across neurons. Layer after layer: the bias, then a row for each input, each padded with
  // zeros to a multiple of `unit`.
  template <class Real>
  [[nodiscard]] std::vector<Real> rows_by_input(int unit) const {
    std::vector<Real> rows;
    for (int layer = 0; layer < shape.layers(); ++layer) {
      const std::size_t fan_in = shape.fan_in(layer);
      const std::size_t stride = round_up(shape.fan_out(layer), unit);
      const std::size_t first = rows.size();
      rows.resize(first + (1 + fan_in) * stride);
      for (int out = 0; out < shape.fan_out(layer); ++out) {
        rows[first + out] = Real(weights[shape.bias_offset(layer) + out]);
        for (std::size_t in = 0; in < fan_in; ++in) {
          rows[first + (1 + in) * stride + out] = Real(weights[shape.matrix_offset(layer) + out * fan_in + in]);
        }
      }
    }
    return rows;
  }
};

// The caller's arrays. The results lie as [time][state]; `rates`, their derivatives in t, may be null.
struct Query {
  const double* times;
  std::size_t count;
  double* states;
  double* rates;
};

}  // namespace pinnfleet
