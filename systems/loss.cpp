#include "systems/loss.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/growth_slots.hpp"
#include "systems/equations.hpp"
#include "systems/ode/penalty_formula.hpp"
#include "systems/symbolic/compile.hpp"
#include "systems/symbolic/derivative.hpp"

namespace pinnfleet {

using symbolic::Expr;
using symbolic::Graph;
using symbolic::Ref;

// The candidate solution at one point.
struct CandidatePoint {
  std::vector<Ref> time_and_state;
  std::vector<Ref> rates;  // u'
};

namespace {

// The first uniforms. After x0 come the parameters, then what is computed from all of these.
enum Uniform { coefficient_at, t_start_at, time_rate_at, eps_at, x0_at };

// x and its derivatives in t, up to the order of its equation.
std::vector<Expr> variable_jet(Graph& graph, const Model& model, int output, InitialCondition initial) {
  const Variable& variable = model.variables[output];
  const int order = variable.order;
  std::vector<Expr> network;
  for (int k = 0; k <= order; ++k) {
    network.push_back(graph.input(1 + k * static_cast<int>(model.variables.size()) + output));
  }
  if (initial == InitialCondition::soft) return network;

  const Expr elapsed = graph.input(0);
  std::vector<Expr> ramp = {pow(apply(Op::tanh, elapsed * graph.uniform(time_rate_at)), order)};
  for (int k = 0; k < order; ++k) ramp.push_back(gradient(ramp.back(), 1)[0]);
  std::vector<Expr> jet;
  for (int k = 0; k <= order; ++k) {
    Expr value = graph.constant(0);
    for (int j = order - 1; j >= k; --j) {  // the Taylor polynomial's derivative, by Horner's rule
      value = graph.uniform(x0_at + variable.first_state + j) + value / (j - k + 1) * elapsed;
    }
    double binomial = 1;
    for (int j = 0; j <= k; ++j) {  // Leibniz's rule
      value = value + binomial * ramp[j] * network[k - j];
      binomial = binomial * (k - j) / (j + 1);
    }
    jet.push_back(value);
  }
  return jet;
}

CandidatePoint candidate_of(Graph& graph, const Model& model, InitialCondition initial) {
  CandidatePoint candidate = {{graph.input(0) + graph.uniform(t_start_at)}, {}};
  for (int output = 0; output < std::ssize(model.variables); ++output) {
    const std::vector<Expr> jet = variable_jet(graph, model, output, initial);
    candidate.time_and_state.insert(candidate.time_and_state.end(), jet.begin(), jet.end() - 1);
    candidate.rates.insert(candidate.rates.end(), jet.begin() + 1, jet.end());
  }
  return candidate;
}

// Σ max(Re λ, 0) of a 2×2 matrix is h + √(h² + max(-det, 0)) with h = tr/2: a saddle's positive eigenvalue, and
// otherwise max(tr, 0). The discriminant, whose root has no derivative at zero, does not appear.
Expr growth_of_two(std::span<const Expr> matrix) {
  const Expr trace = matrix[0] + matrix[3];
  const Expr determinant = matrix[0] * matrix[3] - matrix[1] * matrix[2];
  const Expr saddle = is_negative(determinant);
  const Expr half = 0.5 * trace;
  const Expr root = apply(Op::sqrt, half * half - select(saddle, determinant, Ref{}));
  const Expr sum = half + root;
  constexpr double tiny = 1e-30;  // keeps 0/0 out of the gradient at a centre
  const Expr slope = 0.5 / (root + tiny);
  sum.graph->set_partials(sum, {{trace, sum * slope}, {determinant, -select(saddle, slope, Ref{})}});
  return sum;
}

// Builds the terms of the loss on a graph that holds the candidate.
class Terms {
 public:
  Terms(Graph& graph, const Model& model, const CandidatePoint& candidate)
      : graph_(graph), model_(model), equations_(*model.equations), candidate_(candidate) {
    for (const Ref ref : candidate.time_and_state) inputs_.push_back(graph.expr(ref));
    for (int k = 0; k < std::ssize(model.parameters); ++k) uniforms_.push_back(graph.uniform(x0_at + states() + k));
  }

  // The rows that only say that x' is x' vanish as they are built.
  Expr residual() {
    const auto rates = graph_.copy_from(equations_.graph, equations_.rates, inputs_, uniforms_);
    return sum_of_squares([&](int k) { return graph_.expr(candidate_.rates[k]) - rates[k]; });
  }

  Expr initial_error() {
    return sum_of_squares([&](int k) { return inputs_[1 + k] - graph_.uniform(x0_at + k); });
  }

  Expr equilibrium() { return coefficient() * apply(Op::exp, gaussian_exponent()); }

  Expr stability() {
    constexpr double negligible = -36;  // the Gaussian factor is then below the rounding of float64
    const Expr exponent = gaussian_exponent();
    const Expr sum = growth(less(graph_.constant(negligible), exponent));
    return coefficient() * sum * apply(Op::exp, exponent);
  }

  Expr custom(const std::string& text) {
    const ode::PenaltyFormula formula = ode::read_penalty_formula(model_, text);
    std::vector<Expr> inputs = inputs_;
    inputs.push_back(speed2());
    inputs.push_back(formula.reads_growth ? growth(graph_.constant(1)) : graph_.constant(0));
    std::vector<Expr> uniforms = uniforms_;
    uniforms.push_back(graph_.uniform(eps_at));
    return coefficient() * graph_.copy_from(formula.graph, {&formula.term, 1}, inputs, uniforms)[0];
  }

  // A loss program's outputs.
  std::vector<Ref> outputs(Expr residual, Expr penalty) {
    const std::vector<Expr> slopes = gradient(residual + penalty, inputs(model_, model_.order()));
    std::vector<Ref> results = {residual, penalty};
    results.insert(results.end(), slopes.begin() + 1, slopes.end());
    return results;
  }

  static int inputs(const Model& model, int order) {
    return 1 + (order + 1) * static_cast<int>(model.variables.size());
  }

 private:
  [[nodiscard]] int states() const { return static_cast<int>(model_.states.size()); }

  template <class Entry>
  Expr sum_of_squares(const Entry& entry) {
    Expr sum = graph_.constant(0);
    for (int k = 0; k < states(); ++k) sum = sum + pow(entry(k), 2);
    return sum;
  }

  Expr coefficient() { return graph_.changing_uniform(coefficient_at); }

  Expr speed2() {
    return sum_of_squares([&](int k) { return graph_.expr(candidate_.rates[k]); });
  }

  Expr gaussian_exponent() { return -1 / graph_.uniform(eps_at) * speed2(); }

  Expr growth(Expr gate) {
    if (states() > max_growth_states) {
      throw InputError(fmt::format(
          "{} has {} states, and the eigenvalue sum (the penalty 'stability', or 'growth' in a formula) takes at most "
          "{}; use the penalty 'equilibrium' or 'none', or a formula without 'growth'",
          model_.name, states(), max_growth_states));
    }
    Graph source = equations_.graph;
    const std::vector<Ref> entries = jacobian_rows(equations_, source, 0, states());
    const std::vector<Expr> jacobian = graph_.copy_from(source, entries, inputs_, uniforms_);
    if (states() == 1) return is_positive(jacobian[0]) * jacobian[0];
    return states() == 2 ? growth_of_two(jacobian) : graph_.growth(gate, jacobian);
  }

  Graph& graph_;
  const Model& model_;
  const Equations& equations_;
  const CandidatePoint& candidate_;
  std::vector<Expr> inputs_, uniforms_;  // what stands for those of the model's graph
};

}  // namespace

// All but the custom penalties are always built, in one order, so that they fix the layout of the uniforms.
struct Loss::Head {
  Model model;
  InitialCondition kind;
  Graph graph;
  CandidatePoint candidate;
  Ref residual;
  std::vector<Ref> plain, initial, equilibrium, stability;
  std::vector<Ref> hoisted;
  Program setup;  // computes `hoisted`

  Head(Model source, InitialCondition condition)
      : model(std::move(source)), kind(condition), candidate(candidate_of(graph, model, kind)) {
    Terms terms(graph, model, candidate);
    residual = terms.residual();
    plain = terms.outputs(graph.expr(residual), graph.constant(0));
    if (kind == InitialCondition::soft) initial = terms.outputs(terms.initial_error(), graph.constant(0));
    equilibrium = terms.outputs(graph.expr(residual), terms.equilibrium());
    std::vector<Ref> all = candidate.time_and_state;
    if (model.states.size() <= max_growth_states) stability = terms.outputs(graph.expr(residual), terms.stability());
    for (const auto* outputs : {&plain, &initial, &equilibrium, &stability}) {
      all.insert(all.end(), outputs->begin(), outputs->end());
    }
    hoisted = hoistable(graph, all);
    setup = symbolic::compile(graph, hoisted, 0, given_uniforms());
  }

  [[nodiscard]] int given_uniforms() const {
    return x0_at + static_cast<int>(model.states.size() + model.parameters.size());
  }

  [[nodiscard]] Program compile(const Graph& on, std::span<const Ref> outputs, int order) const {
    return symbolic::compile(on, outputs, Terms::inputs(model, order), given_uniforms(), hoisted);
  }
};

Loss::Loss(const Model& model, InitialCondition initial) : head_(std::make_shared<Head>(model, initial)) {}

int Loss::order() const { return head_->model.order(); }

Program Loss::plain() const { return head_->compile(head_->graph, head_->plain, order()); }

Program Loss::penalised(Penalty penalty, const std::string& formula) const {
  if (penalty == Penalty::none) return plain();
  if (penalty == Penalty::equilibrium) return head_->compile(head_->graph, head_->equilibrium, order());
  if (penalty == Penalty::stability && !head_->stability.empty()) {
    return head_->compile(head_->graph, head_->stability, order());
  }
  Graph graph = head_->graph;
  Terms terms(graph, head_->model, head_->candidate);
  const Expr term = penalty == Penalty::custom ? terms.custom(formula) : terms.stability();
  const std::vector<Ref> outputs = terms.outputs(graph.expr(head_->residual), term);
  return head_->compile(graph, outputs, order());
}

std::optional<Program> Loss::initial() const {
  if (head_->kind == InitialCondition::hard) return std::nullopt;
  return head_->compile(head_->graph, head_->initial, order());
}

Program Loss::state() const {
  return head_->compile(head_->graph, std::span(head_->candidate.time_and_state).subspan(1), order() - 1);
}

Program Loss::variables() const {
  std::vector<Ref> outputs;
  for (const Variable& variable : head_->model.variables) {
    outputs.push_back(head_->candidate.time_and_state[1 + variable.first_state]);
  }
  return head_->compile(head_->graph, outputs, 0);
}

std::vector<double> Loss::uniforms(const Scenario& scenario, double time_scale, double eps) const {
  head_->model.check(scenario);
  std::vector<double> values = {0, scenario.t_start, 1 / time_scale, eps};
  values.insert(values.end(), scenario.x0.begin(), scenario.x0.end());
  values.insert(values.end(), scenario.parameters.begin(), scenario.parameters.end());
  PointEvaluator setup(head_->setup, values);
  values.resize(values.size() + head_->hoisted.size());
  setup({}, std::span(values).last(head_->hoisted.size()));
  return values;
}

}  // namespace pinnfleet
