// A multilayer perceptron on power series in t, at one point.
#pragma once

#include <span>
#include <vector>

#include "kernels/network.hpp"
#include "tests/reference/numbers.hpp"

namespace pinnfleet::oracle {

using Signals = std::vector<Series<double>>;

class Perceptron {
 public:
  // Runs forward. `weights` must outlive the perceptron.
  Perceptron(const NetworkShape& shape, std::span<const double> weights, const Series<double>& input);

  [[nodiscard]] const Signals& outputs() const { return layers_.back().sums; }
  // Adds to `gradient` that of a function whose gradient in outputs() is `adjoint`.
  void add_gradient(Signals adjoint, std::span<double> gradient) const;

 private:
  struct Layer {
    std::size_t matrix;  // where its weights start
    Signals inputs, sums;
  };

  Activation activation_;
  std::span<const double> weights_;
  std::vector<Layer> layers_;
};

}  // namespace pinnfleet::oracle
