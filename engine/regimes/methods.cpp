#include "engine/regimes/methods.hpp"

#include <fmt/format.h>

#include <climits>

namespace pinnfleet::regimes {
namespace {

// The best preset's LSTM reads the means of this many neighbouring samples.
int pooled_samples(Preset preset, const Frame& frame) {
  constexpr int most_steps = 10;
  return preset == Preset::paper ? 1 : divide_up(frame.window, most_steps);
}

// What tells the presets' networks apart.
struct Sizes {
  int lstm;
  std::vector<int> head, generator;  // hidden layers
  int latent;
  Nonlinearity head_kind, generator_kind;
  std::vector<int> parametric, hypernetwork;
};

Sizes sizes_of(Preset preset) {
  if (preset == Preset::paper)
    return {32, {32}, {32, 32, 32}, 2, Nonlinearity::relu, Nonlinearity::tanh, {64, 64, 64}, {32, 32}};
  return {16, {32}, {40, 40, 40, 40}, 8, Nonlinearity::tanh, Nonlinearity::swish, {48, 48, 48, 48}, {16, 5}};
}

Stack stack_of(int inputs, std::vector<int> hidden, int outputs, Nonlinearity kind) {
  hidden.insert(hidden.begin(), inputs);
  hidden.push_back(outputs);
  return Stack::of(hidden, kind);
}

void shape_networks(Design& design, const RegimeSettings& settings, const Frame& frame, Method method) {
  const Model& model = settings.family.model;
  const Sizes sizes = sizes_of(settings.preset);
  const auto outputs = int(model.variables.size() + (method == Method::multi_output ? model.states.size() : 0));
  design.order = model.order();
  if (method == Method::parametric) {
    design.head = Stack::of({1}, sizes.head_kind);
    design.generator = stack_of(2, sizes.parametric, outputs, Nonlinearity::tanh);
  } else if (method == Method::hyper) {
    design.generates_weights = true;
    design.generator = stack_of(1, {32, 32}, outputs, Nonlinearity::tanh);
    design.head = stack_of(1, sizes.hypernetwork, design.generator.weight_count(), sizes.head_kind);
  } else {
    const int steps = divide_up(frame.window, pooled_samples(settings.preset, frame));
    design.lstm = {static_cast<int>(frame.observed.size()), sizes.lstm, steps};
    design.head = stack_of(sizes.lstm, sizes.head, sizes.latent, sizes.head_kind);
    design.generator = stack_of(1 + sizes.latent, sizes.generator, outputs, sizes.generator_kind);
  }
}

int steps_of(int epochs, int batches) {
  if (epochs > INT_MAX / 4 / batches) throw InputError(fmt::format("--epochs {} gives too many steps", epochs));
  return epochs * batches;
}

// Of 30 epochs, the encoder has 5 and the generator 20; then every fifth batch is joint.
void follow_paper(Recipe& recipe, const RegimeSettings& settings, const Frame& frame, Method method) {
  Schedule& schedule = recipe.design.schedule;
  schedule.steps = steps_of(settings.epochs.value_or(30), divide_up(frame.training, recipe.design.batch));
  schedule.learning_rate = settings.learning_rate.value_or(1e-3);
  if (method != Method::tapinn) return;
  schedule.metric_steps = schedule.steps / 6;
  schedule.generator_steps = schedule.steps * 2 / 3;
  schedule.joint_interval = 5;
}

// Chosen on the validation sets of the forced Duffing oscillator.
void follow_best(Recipe& recipe, const RegimeSettings& settings, const Frame& frame, Method method) {
  constexpr int usual_steps = 45'000;
  Design& design = recipe.design;
  design.batch = 32;
  design.blends = design.encodes();
  design.times = 8;
  if (method == Method::hyper) std::swap(design.batch, design.times);
  design.blend_reach = 0.25;
  design.time_offset = -1;
  design.time_rate = 2 / frame.span();
  design.supervision = has_metric_loss(method) ? 1 : 0;
  recipe.initialisation = {true, 10};

  Schedule& schedule = design.schedule;
  const int batches = divide_up(frame.training, design.batch);
  schedule.steps = steps_of(settings.epochs.value_or(divide_up(usual_steps, batches)), batches);
  schedule.learning_rate = settings.learning_rate.value_or(4e-3);
  schedule.anneal = true;
  schedule.clip = 1;
  schedule.orthogonalise = true;
  if (method != Method::tapinn) return;
  schedule.metric_steps = schedule.steps / 50;
  schedule.generator_steps = schedule.steps / 50;
}

}  // namespace

Objective default_objective(Preset preset) { return preset == Preset::paper ? Objective() : Objective{6, 0.003, 0.2}; }

Recipe::Recipe(const RegimeSettings& settings, const Frame& frame, Method method) {
  const bool best = settings.preset == Preset::best;
  shape_networks(design, settings, frame, method);
  design.time_offset = frame.t_start;
  (best ? follow_best : follow_paper)(*this, settings, frame, method);
  // Between sparse samples, the equations would go unchecked.
  constexpr int dense = 400;
  if (frame.samples < dense) design.free_times = design.times / 2;

  RegimeLoss terms;
  terms.observed = frame.observed;
  for (const Spread& state : frame.states) {
    terms.offsets.push_back(best ? state.mean : 0);
    terms.scales.push_back(best ? state.sd : 1);
  }
  terms.rate = best ? 10 / frame.span() : 1;
  terms.sobolev = method == Method::multi_output;
  terms.derivatives = best || terms.sobolev;
  ModelFamily family = settings.family;
  family.scenario.t_start = frame.t_start;
  loss = regime_loss_program(family, terms);
}

RegimeRun Recipe::start(std::uint64_t seed, const Objective& objective) const {
  RegimeRun run;
  run.record.seed = seed;
  run.record.objective = objective;
  if (design.schedule.steps == 0) run.record.status = RunStatus::finished;
  run.weights = initial_weights(design, initialisation, seed);
  return run;
}

std::vector<TensorPart> Recipe::tensors() const {
  std::vector<TensorPart> parts;
  for (const Tensor& tensor : tensors_of(design)) {
    std::vector<std::uint64_t> shape = {std::uint64_t(tensor.rows)};
    if (tensor.columns > 0) shape.push_back(tensor.columns);
    parts.push_back({tensor.name, shape, std::size_t(tensor.offset), std::size_t(tensor.count())});
  }
  return parts;
}

Dataset dataset_of(const RegimeSettings& settings, const Frame& frame, std::span<const double> windows) {
  const int width = static_cast<int>(frame.observed.size());
  const int pool = pooled_samples(settings.preset, frame);
  Dataset data;
  data.samples = frame.samples;
  data.observed = width;
  data.states = static_cast<int>(frame.states.size());
  data.dt = frame.dt;
  for (; !windows.empty(); windows = windows.subspan(frame.window_size())) {
    for (int first = 0; first < frame.window; first += pool) {
      const int count = std::min(pool, frame.window - first);
      for (int k = 0; k < width; ++k) {
        double mean = 0;
        for (int sample = first; sample < first + count; ++sample) mean += windows[sample * width + k] / count;
        data.windows.push_back(settings.preset == Preset::best ? frame.window_states[k].standardised(mean) : mean);
      }
    }
    data.parameters.push_back(frame.parameter.mean);
  }
  return data;
}

Dataset dataset_of(const RegimeSettings& settings, const Experiment& experiment) {
  Dataset data = dataset_of(settings, experiment.frame, experiment.windows);
  data.training = experiment.frame.training;
  data.values = experiment.values;
  data.regimes = experiment.regimes;
  data.labels = data.parameters = experiment.parameters;
  if (settings.preset == Preset::best) {
    for (double& label : data.labels) label = experiment.frame.parameter.standardised(label);
  }
  return data;
}

}  // namespace pinnfleet::regimes
