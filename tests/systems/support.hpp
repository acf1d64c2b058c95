// Short ways to read a model and run its programs.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "systems/dynamics.hpp"

namespace pinnfleet::test {

using Values = std::vector<double>;

inline Model model_of(const std::string& text, std::vector<TableFile> files = {}) {
  return parse_model(text, "m.ode", tables_from(std::move(files)));
}

inline Values run(const Program& program, const Values& uniforms, const Values& inputs) {
  Values outputs(program.outputs.size());
  PointEvaluator(program, uniforms)(inputs, outputs);
  return outputs;
}

// f at `point`, which is t and then the state.
inline Values rates(const Model& model, const Values& point) {
  return run(rate_program(model), model.defaults.parameters, point);
}

// The derivative of f in entry k of `point`, by central differences of fourth order.
template <class Function>
double slope(const Function& f, Values point, std::size_t k, double step = 1e-4) {
  const double centre = point[k];
  const auto at = [&](double steps) {
    point[k] = centre + steps * step;
    return f(point);
  };
  return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
}

inline auto close_to(const Values& expected, double tolerance) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

// The message of the InputError that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace pinnfleet::test
