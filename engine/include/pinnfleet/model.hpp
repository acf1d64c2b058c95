// A system of ordinary differential equations in XPPAUT's format (docs/models.md).
#pragma once

#include <memory>

#include "pinnfleet/common.hpp"

namespace pinnfleet::v1 {

// Cheap to copy.
class Model {
 public:
  // `name` is for messages and results.
  static Model parse(std::string text, std::string name = "model");
  // A built-in model, or an .ode file.
  static Model load(const std::string& name_or_path);

  // Each variable, followed by its derivatives below the order of its equation.
  [[nodiscard]] const std::vector<std::string>& states() const;
  [[nodiscard]] const std::vector<std::string>& parameters() const;

  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace pinnfleet::v1
