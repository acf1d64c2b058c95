// The loss of a PINN at one point, and the state that a network stands for, as programs for the backends.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/program.hpp"
#include "systems/model.hpp"

namespace pinnfleet {

// With τ = t - t_start and s = τ / time_scale, a variable x whose equation has order m is
//   hard:  x = Σ_{k<m} x⁽ᵏ⁾(t_start)·τᵏ/k! + tanh(s)ᵐ·net(s), which meets every initial value exactly
//   soft:  x = net(s)
enum class InitialCondition { hard, soft };

enum class Penalty { none, equilibrium, stability, custom };

// The programs that kernels/backend.hpp's Problem describes. The network has an output for each of Model::variables.
//
// All programs of one Loss read the same uniforms. Their layout and each program's code depend on the model and the
// kind of initial condition alone. Cheap to copy, and safe to share between threads.
class Loss {
 public:
  Loss(const Model& model, InitialCondition initial);

  // For Problem::order.
  [[nodiscard]] int order() const;
  [[nodiscard]] Program plain() const;
  // `formula` is for Penalty::custom; Penalty::none gives plain(). Throws an InputError for a bad formula, and for
  // eigenvalues of more than max_growth_states states.
  [[nodiscard]] Program penalised(Penalty penalty, const std::string& formula = {}) const;
  // Empty for hard initial conditions.
  [[nodiscard]] std::optional<Program> initial() const;

  // Inputs as for a loss program, with derivatives up to order() - 1. An output for each of Model::states.
  [[nodiscard]] Program state() const;
  // Inputs: t - t_start, then the network's outputs. An output for each of Model::variables.
  [[nodiscard]] Program variables() const;

  // For Run::uniforms, and for state() and variables(). Entry 0, the penalty's coefficient, is left at zero.
  [[nodiscard]] std::vector<double> uniforms(const Scenario& scenario, double time_scale, double eps) const;

 private:
  struct Head;
  std::shared_ptr<const Head> head_;
};

}  // namespace pinnfleet
