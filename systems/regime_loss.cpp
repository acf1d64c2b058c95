#include "systems/regime_loss.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/regimes/launch.hpp"
#include "systems/equations.hpp"
#include "systems/symbolic/compile.hpp"
#include "systems/symbolic/derivative.hpp"

namespace pinnfleet {
namespace {

using symbolic::Expr;
using symbolic::Graph;
namespace loss_input = regimes::loss_input;

// f at `state`. The time and the parameter are the first two inputs of both kinds of program.
std::vector<Expr> family_rates(Graph& graph, const ModelFamily& family, std::vector<Expr> state) {
  state.insert(state.begin(), graph.input(loss_input::elapsed) + family.scenario.t_start);
  std::vector<Expr> parameters;
  for (const double value : family.scenario.parameters) parameters.push_back(graph.constant(value));
  parameters[family.parameter] = graph.input(loss_input::parameter);
  return graph.copy_from(family.model.equations->graph, family.model.equations->rates, state, parameters);
}

std::vector<Expr> input_range(Graph& graph, int first, std::size_t count) {
  std::vector<Expr> inputs;
  while (inputs.size() < count) inputs.push_back(graph.input(first++));
  return inputs;
}

}  // namespace

std::vector<int> scored_states(const Model& model, const std::vector<int>& observed) {
  std::vector<int> scored;
  for (const Variable& variable : model.variables) {
    const auto lowest = std::ranges::lower_bound(observed, variable.first_state);
    if (lowest != observed.end() && *lowest < variable.first_state + variable.order) scored.push_back(*lowest);
  }
  return scored;
}

Program regime_loss_program(const ModelFamily& family, const RegimeLoss& loss) {
  const Model& model = family.model;
  const int variables = static_cast<int>(model.variables.size());
  const int outputs = variables + (loss.sobolev ? static_cast<int>(model.states.size()) : 0);
  const int first_jet = loss_input::targets + static_cast<int>(loss.observed.size());
  const int inputs = first_jet + (model.order() + 1) * outputs;
  Graph graph;
  const auto jet = [&](int derivative, int output) { return graph.input(first_jet + derivative * outputs + output); };
  const std::vector<Expr> targets = input_range(graph, loss_input::targets, loss.observed.size());

  std::vector<Expr> state;
  for (int v = 0; v < variables; ++v) {
    const int first = model.variables[v].first_state;
    for (int k = 0; k < model.variables[v].order; ++k) {
      state.push_back(loss.scales[first] * jet(k, v) + (k == 0 ? loss.offsets[first] : 0));
    }
  }

  Expr data_error = graph.constant(0);
  Expr misfit = data_error;
  const std::vector<int> scored = scored_states(model, loss.observed);
  for (std::size_t k = 0; k < targets.size(); ++k) {
    const int observed = loss.observed[k];
    const Expr square = pow(state[observed] - targets[k], 2);
    const bool is_scored = std::ranges::binary_search(scored, observed);
    if (is_scored) data_error = data_error + 1.0 / double(scored.size()) * square;
    if (is_scored || loss.derivatives) misfit = misfit + std::pow(loss.scales[observed], -2) * square;
  }

  Expr residual = graph.constant(0);
  Expr physics = residual;
  const std::vector<Expr> rates = family_rates(graph, family, state);
  const bool rates_observed = loss.sobolev && targets.size() == state.size();
  const std::vector<Expr> data_rates = rates_observed ? family_rates(graph, family, targets) : rates;
  for (int v = 0; v < variables; ++v) {
    const auto& [name, order, first] = model.variables[v];
    const Expr highest = loss.scales[first] * jet(order, v);
    const Expr square = pow(highest - rates[first + order - 1], 2);
    const double weight = std::pow(loss.scales[first] * std::pow(loss.rate, order), -2);
    residual = residual + square;
    physics = physics + weight * square;
    if (rates_observed && order == 1) misfit = misfit + weight * pow(highest - data_rates[first], 2);
    for (int k = 1; loss.sobolev && k <= order; ++k) {
      misfit = misfit + pow(jet(0, variables + first + k - 1) - std::pow(loss.rate, -k) * jet(k, v), 2);
    }
  }

  const Expr objective =
      graph.input(loss_input::physics_weight) * physics + graph.input(loss_input::data_weight) * misfit;
  const std::vector<Expr> slopes = gradient(objective, inputs);
  std::vector<symbolic::Ref> results = {residual, data_error, objective};
  results.insert(results.end(), slopes.begin() + first_jet, slopes.end());
  results.insert(results.end(), state.begin(), state.end());
  return compile(graph, results, inputs, 0);
}

Program regime_rate_program(const ModelFamily& family) {
  constexpr int first_state = loss_input::parameter + 1;
  Graph graph;
  const std::vector<Expr> rates =
      family_rates(graph, family, input_range(graph, first_state, family.model.states.size()));
  const std::vector<symbolic::Ref> results(rates.begin(), rates.end());
  return compile(graph, results, first_state + static_cast<int>(rates.size()), 0);
}

}  // namespace pinnfleet
