#include "tests/reference/regimes.hpp"

#include <span>

namespace pinnfleet::oracle {
namespace {

using Tangent = Dual<double>;
using Tangents = std::vector<Tangent>;
using regimes::Nonlinearity;
using regimes::Phase;

Tangent logistic(Tangent z) { return (1 + tanh(z / 2)) / 2; }

Tangents last_hidden_state(const regimes::Lstm& lstm, const Tangents& weights, const double* window) {
  const int size = lstm.hidden;
  const int recurrent = 4 * size * lstm.inputs;
  const int biases = recurrent + 4 * size * size;
  Tangents hidden(size);
  Tangents cell(size);
  for (int step = 0; step < lstm.steps; ++step, window += lstm.inputs) {
    Tangents gates;
    for (int row = 0; row < 4 * size; ++row) {
      Tangent sum = weights[biases + row] + weights[biases + 4 * size + row];
      for (int k = 0; k < lstm.inputs; ++k) sum += weights[row * lstm.inputs + k] * window[k];
      for (int k = 0; k < size; ++k) sum += weights[recurrent + row * size + k] * hidden[k];
      gates.push_back(sum);
    }
    for (int k = 0; k < size; ++k) {
      cell[k] = logistic(gates[size + k]) * cell[k] + logistic(gates[k]) * tanh(gates[2 * size + k]);
      hidden[k] = logistic(gates[3 * size + k]) * tanh(cell[k]);
    }
  }
  return hidden;
}

Series<Tangent> nonlinear(Nonlinearity kind, const Series<Tangent>& z) {
  if (kind == Nonlinearity::relu) return z[0].value > 0 ? z : Series<Tangent>{};
  return kind == Nonlinearity::tanh ? series_tanh(z) : series_swish(z);
}

// The first input is a series in t, and the others are constants.
std::vector<Series<Tangent>> through(const regimes::Stack& stack, const Tangent* weights, const Tangents& inputs,
                                     double rate) {
  std::vector<Series<Tangent>> values;
  for (const Tangent& input : inputs) values.push_back({input, values.empty() ? rate : 0});
  for (int layer = 0; layer < stack.layers; ++layer) {
    std::vector<Series<Tangent>> next(stack.sizes[layer + 1]);
    for (Series<Tangent>& sum : next) {
      for (const Series<Tangent>& value : values) {
        for (int k = 0; k < 3; ++k) sum[k] += *weights * value[k];
        ++weights;
      }
    }
    for (Series<Tangent>& sum : next) {
      sum[0] += *weights++;
      if (layer + 1 < stack.layers) sum = nonlinear(stack.nonlinearity, sum);
    }
    values = next;
  }
  return values;
}

Tangent squared(Tangent x) { return x * x; }

Tangent euclidean(const Tangents& a, const Tangents& b) {
  Tangent sum;
  for (std::size_t k = 0; k < a.size(); ++k) sum += squared(a[k] - b[k]);
  const double root = std::sqrt(sum.value);
  return {root, root > 0 ? sum.slope / (2 * root) : 0};
}

Tangent mean_triplet_loss(const std::vector<Tangents>& codes, const std::vector<int>& regimes, double margin) {
  Tangent sum;
  int count = 0;
  for (std::size_t a = 0; a < codes.size(); ++a) {
    for (std::size_t p = 0; p < codes.size(); ++p) {
      for (std::size_t n = 0; n < codes.size(); ++n) {
        if (p == a || regimes[p] != regimes[a] || regimes[n] == regimes[a]) continue;
        const Tangent term = euclidean(codes[a], codes[p]) - euclidean(codes[a], codes[n]) + margin;
        if (term.value > 0) sum += term;
        ++count;
      }
    }
  }
  return count > 0 ? sum / count : sum;
}

}  // namespace

RegimeTerms regime_terms(const RegimeCase& problem, Phase phase, const std::vector<double>& values,
                         const std::vector<double>& direction) {
  const auto& [design, data, objective, sobolev] = problem;
  Tangents weights;
  for (std::size_t k = 0; k < values.size(); ++k) weights.emplace_back(values[k], direction.empty() ? 0 : direction[k]);

  RegimeTerms terms;
  std::vector<Tangents> codes(data.training);
  Tangent fit;
  Tangent supervision;
  const double points = double(data.training) * data.samples;
  for (std::size_t n = 0; n < codes.size(); ++n) {
    Tangents read = {data.labels[n]};
    if (design.encodes()) {
      read = last_hidden_state(design.lstm, weights, &data.windows[n * design.lstm.steps * design.lstm.inputs]);
    }
    for (const auto& entry : through(design.head, &weights[design.head_offset()], read, 0)) {
      codes[n].push_back(entry[0]);
      terms.codes.push_back(entry[0].value);
    }
    supervision += squared(codes[n][0] - data.labels[n]) / data.training;

    for (int sample = 0; sample < data.samples && phase != Phase::metric; ++sample) {
      const double t = sample * data.dt;
      Tangents inputs = {design.time_offset + design.time_rate * t};
      if (!design.generates_weights) inputs.insert(inputs.end(), codes[n].begin(), codes[n].end());
      const auto out =
          through(design.generator, design.generates_weights ? codes[n].data() : &weights[design.generator_offset()],
                  inputs, design.time_rate);
      const Tangent x = out[0][0];
      const Tangent v = out[0][1];
      const Tangent a = 2 * out[0][2];
      const double* const target = &data.values[(n * data.samples + sample) * 2];
      const Tangent residual = squared(a + 0.3 * v - x + x * x * x - data.parameters[n] * std::cos(1.2 * t));
      fit += (squared(x - target[0]) + objective.alpha * residual) / points;
      if (sobolev) fit += (squared(v - target[1]) + squared(out[1][0] - v) + squared(out[2][0] - a)) / points;
      terms.residual += residual.value / points;
      terms.data_error += squared(x - target[0]).value / points;
      terms.states.insert(terms.states.end(), {x.value, v.value});
    }
  }
  terms.loss = fit;
  if (design.encodes() && phase != Phase::generator) {
    const double beta = phase == Phase::metric ? 1 : objective.beta;
    terms.loss += beta * mean_triplet_loss(codes, data.regimes, objective.margin) + design.supervision * supervision;
  }
  return terms;
}

}  // namespace pinnfleet::oracle
