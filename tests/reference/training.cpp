#include "tests/reference/training.hpp"

#include <algorithm>

#include "kernels/random.hpp"
#include "tests/reference/eigenvalues.hpp"
#include "tests/reference/perceptron.hpp"

namespace pinnfleet::oracle {
namespace {

// A number with its slope along one term of one output of the network.
using Real = Dual<double>;
using Outputs = std::vector<Series<Real>>;

constexpr Series<double> factorials = {1, 1, 2, 6, 24};

struct Terms {
  Real initial, residual, penalty;
};

struct Candidate {
  std::vector<Real> state, speed;  // u and u'
};

Candidate candidate_at(const Setup& setup, double offset, const Outputs& outputs) {
  const double scale = setup.settings.time_scale;
  Candidate candidate;
  for (std::size_t variable = 0; variable < outputs.size(); ++variable) {
    const int order = setup.system.orders[variable];
    Series<Real> x = outputs[variable];
    if (setup.initial == InitialCondition::hard) {
      for (int k = 0; k < order; ++k) x = product(x, series_tanh(Series<Real>{offset / scale, 1 / scale}));
      Series<double> power = {1};
      for (int k = 0; k < order; ++k) {
        const double start = setup.system.x0[candidate.state.size() + k];
        for (int j = 0; j < series_terms; ++j) x[j] += start * power[j] / factorials[k];
        power = product(power, {offset, 1});
      }
    }
    for (int k = 0; k < order; ++k) {
      candidate.state.push_back(factorials[k] * x[k]);
      candidate.speed.push_back(factorials[k + 1] * x[k + 1]);
    }
  }
  return candidate;
}

// f of the first-order system, with its slope along state number `along`.
Numbers first_order_rates(const System& system, double t, const std::vector<Real>& state, std::size_t along) {
  Numbers u;
  for (const Real& value : state) u.emplace_back(value, u.size() == along ? 1 : 0);
  const Numbers highest = system.rates(t, u, system.parameters);
  Numbers f;
  for (std::size_t variable = 0; variable < highest.size(); ++variable) {
    for (int k = 1; k < system.orders[variable]; ++k) f.push_back(u[f.size() + 1]);
    f.push_back(highest[variable]);
  }
  return f;
}

Real unstable_growth(const System& system, double t, const std::vector<Real>& state) {
  const std::size_t n = state.size();
  std::vector<double> jacobian(n * n);
  std::vector<double> slopes(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    const Numbers f = first_order_rates(system, t, state, j);
    for (std::size_t i = 0; i < n; ++i) {
      jacobian[i * n + j] = f[i].slope.value;
      slopes[i * n + j] = f[i].slope.slope;
    }
  }
  const Growth growth = lapack_growth(jacobian, static_cast<int>(n));
  Real result = growth.value;
  for (std::size_t k = 0; k < n * n; ++k) result.slope += growth.gradient[k] * slopes[k];
  return result;
}

Terms collocation_terms(const Setup& setup, double offset, double coefficient, const Outputs& outputs) {
  const double t = setup.t_start + offset;
  const auto [state, speed] = candidate_at(setup, offset, outputs);
  const Numbers f = first_order_rates(setup.system, t, state, 0);
  Real residual;
  Real speed2;
  for (std::size_t i = 0; i < state.size(); ++i) {
    residual += (speed[i] - f[i].value) * (speed[i] - f[i].value);
    speed2 += speed[i] * speed[i];
  }
  Real penalty = setup.penalty == Penalty::none ? 0 : coefficient * exp(-speed2 / setup.eps);
  if (setup.penalty == Penalty::stability) penalty = penalty * unstable_growth(setup.system, t, state);
  return {0, residual / setup.points, penalty / setup.points};
}

Terms initial_terms(const Setup& setup, const Outputs& outputs) {
  const std::vector<Real> state = candidate_at(setup, 0, outputs).state;
  Terms terms;
  for (std::size_t i = 0; i < state.size(); ++i) {
    terms.initial += (state[i] - setup.system.x0[i]) * (state[i] - setup.system.x0[i]);
  }
  return terms;
}

// Adds terms_of(the network's outputs at `offset`) and their gradient to `sum`.
template <class TermsOf>
void add_point(const Setup& setup, std::span<const double> weights, double offset, const TermsOf& terms_of,
               LossAndGradient& sum) {
  const double scale = setup.settings.time_scale;
  const Perceptron network(setup.network, weights, {offset / scale, 1 / scale});
  Outputs outputs(network.outputs().size());
  for (std::size_t i = 0; i < outputs.size(); ++i) std::ranges::copy(network.outputs()[i], outputs[i].begin());
  Signals adjoint(outputs.size());
  Terms terms;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (int k = 0; k <= setup.system.orders[i]; ++k) {
      outputs[i][k].slope = 1;
      terms = terms_of(outputs);
      outputs[i][k].slope = 0;
      adjoint[i][k] = (terms.initial + terms.residual + terms.penalty).slope;
    }
  }
  sum.loss.initial += terms.initial.value;
  sum.loss.residual += terms.residual.value;
  sum.loss.penalty += terms.penalty.value;
  network.add_gradient(adjoint, sum.gradient);
}

}  // namespace

std::vector<double> collocation_points(const Setup& setup, int step) {
  std::vector<double> points;
  double sum = 0;
  for (int i = 0; i <= setup.points; ++i) {
    const double uniform = uniform_block(setup.settings.seed, RandomStream::points, step, i / 4)[i % 4];
    sum -= std::log(uniform);
    if (i < setup.points) points.push_back(setup.sampler == Sampler::grid ? i + 1 : sum);
  }
  for (double& point : points) point *= setup.settings.span / (setup.sampler == Sampler::grid ? setup.points : sum);
  return points;
}

LossAndGradient evaluate(const Setup& setup, std::span<const double> weights, int step) {
  const RunSettings& settings = setup.settings;
  const double coefficient = std::max(settings.c0 * (settings.gamma - double(step) / settings.steps), 0.0);
  LossAndGradient sum{{step}, std::vector<double>(weights.size())};
  for (const double offset : collocation_points(setup, step)) {
    const auto terms = [&](const Outputs& outputs) { return collocation_terms(setup, offset, coefficient, outputs); };
    add_point(setup, weights, offset, terms, sum);
  }
  if (setup.initial == InitialCondition::soft) {
    const auto terms = [&](const Outputs& outputs) { return initial_terms(setup, outputs); };
    add_point(setup, weights, 0, terms, sum);
  }
  return sum;
}

Run train(const Setup& setup, Run run) {
  run.adam_m.resize(run.weights.size());
  run.adam_v.resize(run.weights.size());
  while (true) {
    const auto [loss, gradient] = evaluate(setup, run.weights, run.step);
    run.history.push_back(loss);
    if (run.step == setup.settings.steps) break;
    ++run.step;
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      run.adam_m[i] = 0.9 * run.adam_m[i] + 0.1 * gradient[i];
      run.adam_v[i] = 0.999 * run.adam_v[i] + 0.001 * gradient[i] * gradient[i];
      const double m = run.adam_m[i] / (1 - std::pow(0.9, run.step));
      const double v = run.adam_v[i] / (1 - std::pow(0.999, run.step));
      run.weights[i] -= setup.settings.learning_rate * m / (std::sqrt(v) + 1e-8);
    }
  }
  run.status = RunStatus::finished;
  return run;
}

}  // namespace pinnfleet::oracle
