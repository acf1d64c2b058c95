#include "engine/regimes/measures.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cpu/backend.hpp"

namespace pinnfleet::regimes {
namespace {

using Numbers = std::vector<double>;

// Least squares on centred codes, with a ridge just large enough for a code that has collapsed.
std::vector<Probe> fit_probes(const Machine& machine, const Experiment& experiment, const std::vector<Numbers>& latents,
                              std::size_t size) {
  const std::size_t count = experiment.frame.training;
  const double centre = experiment.frame.parameter.mean;
  Numbers matrices(latents.size() * size * size);
  Numbers sides(latents.size() * size);
  Numbers means(sides.size());
  for (std::size_t run = 0; run < latents.size(); ++run) {
    double* const matrix = &matrices[run * size * size];
    for (std::size_t k = 0; k < count * size; ++k) means[run * size + k % size] += latents[run][k] / double(count);
    const auto centred = [&](std::size_t n, std::size_t i) {
      return latents[run][n * size + i] - means[run * size + i];
    };
    for (std::size_t n = 0; n < count; ++n) {
      for (std::size_t i = 0; i < size; ++i) {
        sides[run * size + i] += centred(n, i) * (experiment.parameters[n] - centre);
        for (std::size_t j = 0; j < size; ++j) matrix[i * size + j] += centred(n, i) * centred(n, j);
      }
    }
    for (std::size_t i = 0; i < size; ++i) matrix[i * size + i] = matrix[i * size + i] * (1 + 1e-9) + 1e-20;
  }
  machine.solve(static_cast<int>(size), matrices, sides);
  std::vector<Probe> probes(latents.size());
  for (std::size_t run = 0; run < probes.size(); ++run) {
    std::copy_n(&sides[run * size], size, probes[run].weights.begin());
    probes[run].bias =
        centre - std::inner_product(&sides[run * size], &sides[run * size] + size, &means[run * size], 0.0);
  }
  return probes;
}

double probe_error(const Probe& probe, std::span<const double> latents, std::size_t size, const Experiment& experiment,
                   const Split& split) {
  double sum = 0;
  for (int n = split.first; n < split.first + split.count; ++n) {
    sum += std::pow(probe(latents.subspan(n * size, size)) - experiment.parameters[n], 2);
  }
  return sum / split.count;
}

// By compass search from the variables' means, and from a standard deviation to either side.
double constant_floor(const RegimeSettings& settings, const Experiment& experiment) {
  const Frame& frame = experiment.frame;
  const std::size_t variables = settings.family.model.variables.size();
  RegimeSettings scaled = settings;
  scaled.preset = Preset::best;
  scaled.epochs = 0;
  const Program loss = Recipe(scaled, frame, Method::parametric).loss;
  constexpr std::size_t points = residual_points / 4;
  Numbers inputs(loss.inputs * points);
  Numbers outputs(loss.outputs.size() * points);
  for (std::size_t i = 0; i < points; ++i) {
    inputs[loss_input::elapsed * points + i] = frame.span() * (double(i) + 0.5) / points;
    // The golden ratio spreads each stretch of time over all trajectories.
    const double share = std::fmod(double(i) * 0.6180339887498949, 1);
    inputs[loss_input::parameter * points + i] =
        experiment.parameters[experiment.test.first + int(share * experiment.test.count)];
  }
  const auto residual = [&](const Numbers& constants) {
    for (std::size_t v = 0; v < variables; ++v) {
      std::fill_n(&inputs[(loss_input::targets + frame.observed.size() + v) * points], points, constants[v]);
    }
    cpu::evaluate_program(loss, {}, points, inputs, outputs);
    const double mean = std::accumulate(outputs.begin(), outputs.begin() + points, 0.0) / points;
    return std::isnan(mean) ? INFINITY : mean;
  };

  double floor = INFINITY;
  for (const double start : {0, -1, 1}) {
    Numbers constants(variables, start);
    double least = residual(constants);
    int evaluations = 0;
    for (double step = 0.5; step > 1e-4 && evaluations < 2000; evaluations += 2 * int(variables)) {
      const double before = least;
      for (std::size_t move = 0; move < 2 * variables; ++move) {
        Numbers moved = constants;
        moved[move / 2] += move % 2 == 0 ? step : -step;
        if (const double value = residual(moved); value < least) std::tie(least, constants) = std::pair(value, moved);
      }
      if (least == before) step /= 2;
    }
    floor = std::min(floor, least);
  }
  return floor;
}

double regime_mean_floor(const RegimeSettings& settings, const Experiment& experiment) {
  const Frame& frame = experiment.frame;
  const std::size_t size = frame.trajectory_size();
  std::vector<Numbers> sums(std::ranges::max(experiment.regimes) + 1, Numbers(size));
  std::vector<int> counts(sums.size());
  for (int n = 0; n < frame.training; ++n) {
    Numbers& sum = sums[experiment.regimes[n]];
    std::transform(sum.begin(), sum.end(), &experiment.values[n * size], sum.begin(), std::plus());
    ++counts[experiment.regimes[n]];
  }
  const std::vector<int> scored = scored_states(settings.family.model, frame.observed);
  double total = 0;
  for (int n = experiment.test.first; n < experiment.test.first + experiment.test.count; ++n) {
    const int regime = experiment.regimes[n];
    for (std::size_t k = 0; k < size; ++k) {
      if (!std::ranges::binary_search(scored, frame.observed[k % frame.observed.size()])) continue;
      total += std::pow(sums[regime][k] / counts[regime] - experiment.values[n * size + k], 2);
    }
  }
  return total / experiment.test.count / frame.samples / double(scored.size());
}

}  // namespace

double Probe::operator()(std::span<const double> latent) const {
  return std::inner_product(latent.begin(), latent.end(), weights.begin(), bias);
}

std::vector<RunOutcome> measure_runs(const Machine& machine, Learner& learner, const Design& design,
                                     const Experiment& experiment, std::span<const RegimeRun> runs) {
  using Kind = Survey::Kind;
  std::vector<Numbers> latents;
  std::vector<Probe> probes(runs.size());
  if (design.encodes()) {
    latents = learner.survey(runs, {Kind::latents, 0, static_cast<int>(experiment.parameters.size())});
    probes = fit_probes(machine, experiment, latents, design.latent());
  }
  std::vector<RunOutcome> outcomes;
  for (std::size_t k = 0; k < runs.size(); ++k) outcomes.push_back({runs[k].record, probes[k], {}, {}, {}});

  const auto score = [&](const Split& split, Scores RunOutcome::*scores) {
    if (split.count == 0) return;
    const auto residuals = learner.survey(runs, {Kind::residual, split.first, split.count, residual_points});
    const auto errors = learner.survey(runs, {Kind::data, split.first, split.count});
    for (std::size_t k = 0; k < runs.size(); ++k) {
      if (runs[k].record.status == RunStatus::diverged) continue;
      outcomes[k].*
          scores = {residuals[k][0], errors[k][0],
                    design.encodes() ? probe_error(probes[k], latents[k], design.latent(), experiment, split) : NAN};
    }
  };
  score(experiment.validation, &RunOutcome::validation);
  score(experiment.test, &RunOutcome::test);
  score(experiment.between, &RunOutcome::between);
  return outcomes;
}

Scores measure_floors(const RegimeSettings& settings, const Experiment& experiment) {
  return {constant_floor(settings, experiment), regime_mean_floor(settings, experiment)};
}

double window_misfit(const Frame& frame, std::span<const double> window, std::span<const double> states) {
  double worst = 0;
  for (std::size_t k = 0; k < frame.observed.size(); ++k) {
    const int state = frame.observed[k];
    double sum = 0;
    for (int sample = 0; sample < frame.window; ++sample) {
      sum += std::pow(states[sample * frame.states.size() + state] - window[sample * frame.observed.size() + k], 2);
    }
    const double misfit = std::sqrt(sum / frame.window) / frame.states[state].sd;
    worst = std::isnan(misfit) ? INFINITY : std::max(worst, misfit);
  }
  return worst;
}

}  // namespace pinnfleet::regimes
