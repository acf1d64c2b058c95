#include "tests/kernels/backend_suite.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "kernels/growth_slots.hpp"
#include "systems/loss.hpp"

namespace pinnfleet::suite {
namespace {

Model model_of(const oracle::System& system) {
  return system.text.empty() ? load_model(system.name) : parse_model(system.text, system.name);
}

std::string describe(const oracle::Setup& setup) {
  constexpr std::array penalties = {"none", "equilibrium", "stability"};
  constexpr std::array activations = {"swish", "tanh", "sin"};
  std::ostringstream text;
  text << setup.system.name << ", " << penalties.at(static_cast<int>(setup.penalty)) << ", "
       << (setup.initial == InitialCondition::hard ? "hard, " : "soft, ") << setup.network.depth << 'x'
       << setup.network.width << ' ' << activations.at(static_cast<int>(setup.network.activation)) << ", "
       << setup.points << (setup.sampler == Sampler::grid ? " grid" : " random") << " points, seed "
       << setup.settings.seed;
  return text.str();
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Device& device) {
  return stream << device.name << (device.precision == Precision::f32 ? "_f32" : "_f64");
}

oracle::Setup small_setup(oracle::System system, Penalty penalty, InitialCondition initial) {
  const NetworkShape network{2, 11, static_cast<int>(system.orders.size())};
  const RunSettings settings{.seed = 1, .steps = 1, .span = 2.5, .time_scale = 2, .c0 = 3};
  return {std::move(system), network, initial, penalty, Sampler::random, 21, 0, 2, settings};
}

oracle::Setup paper_setup(oracle::System system, Penalty penalty, int points) {
  const bool first_order = system.orders[0] == 1;
  const NetworkShape network{4, 50, static_cast<int>(system.orders.size())};
  const RunSettings settings{.steps = 1, .span = 13, .time_scale = first_order ? 13.0 : 1.0, .c0 = 2};
  const InitialCondition initial = first_order ? InitialCondition::hard : InitialCondition::soft;
  return {std::move(system), network, initial, penalty, Sampler::random, points, 0, 0.01, settings};
}

Run initial_run(const oracle::Setup& setup) {
  const Model model = model_of(setup.system);
  const Scenario scenario{setup.system.parameters.empty() ? model.defaults.parameters : setup.system.parameters,
                          setup.system.x0, setup.t_start, setup.t_start + setup.settings.span};
  Run run;
  run.settings = setup.settings;
  run.settings.penalty = static_cast<int>(setup.penalty) - static_cast<int>(Penalty::equilibrium);
  run.uniforms = Loss(model, setup.initial).uniforms(scenario, setup.settings.time_scale, setup.eps);
  run.weights = initial_weights(setup.network, setup.settings.seed);
  return run;
}

Run biased_run(const oracle::Setup& setup) {
  Run run = initial_run(setup);
  for (std::size_t i = 0; i < run.weights.size(); ++i) {
    if (run.weights[i] == 0) run.weights[i] = 0.25F * std::sin(static_cast<float>(i));
  }
  return run;
}

std::vector<Run> train_all(const Backend& backend, const Problem& problem, std::vector<Run> runs, Budget budget) {
  const std::unique_ptr<Fleet> fleet = backend.make_fleet(problem, std::ssize(runs));
  std::vector<std::size_t> held(fleet->slots());
  std::size_t started = 0;
  const auto fill = [&](int slot) {
    if (started < runs.size()) fleet->put(slot, runs[held.at(slot) = started++]);
  };
  for (int slot = 0; slot < fleet->slots(); ++slot) fill(slot);
  for (std::size_t ended = 0; ended < runs.size();) {
    const Progress progress = fleet->advance(budget);
    if (progress.steps == 0 && progress.ended.empty()) throw std::logic_error("no run moved");
    for (const int slot : progress.ended) {
      runs[held.at(slot)] = fleet->get(slot);
      ++ended;
      fill(slot);
    }
  }
  return runs;
}

double relative_error(std::span<const double> actual, std::span<const double> expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error = std::hypot(error, actual[i] - expected[i]);
    size = std::hypot(size, expected[i]);
  }
  return error / size;
}

std::vector<double> numbers_of(const Run& run) {
  std::vector<double> numbers = {double(run.step), double(static_cast<int>(run.status)), double(run.mesh.panels)};
  for (const auto* array : {&run.weights, &run.adam_m, &run.adam_v}) {
    numbers.insert(numbers.end(), array->begin(), array->end());
  }
  for (const LossSample& sample : run.history) {
    numbers.insert(numbers.end(),
                   {double(sample.step), double(sample.nodes), sample.initial, sample.residual, sample.penalty});
  }
  return numbers;
}

bool same_bits(const Run& a, const Run& b) {
  const std::vector<double> left = numbers_of(a);
  const std::vector<double> right = numbers_of(b);
  return left.size() == right.size() && std::memcmp(left.data(), right.data(), left.size() * sizeof(double)) == 0;
}

void BackendTest::SetUp() {
  try {
    backend_ = GetParam().make_backend(1);
  } catch (const DeviceError& error) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no test sets variables
    if (GetParam().kind != DeviceKind::gpu || std::getenv("PINNFLEET_REQUIRE_GPU") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

Problem BackendTest::problem_of(const oracle::Setup& setup, Evaluation evaluation) {
  const Loss loss(model_of(setup.system), setup.initial);
  std::vector<Program> penalised = {loss.penalised(Penalty::equilibrium)};
  if (setup.system.x0.size() <= max_growth_states) penalised.push_back(loss.penalised(Penalty::stability));
  return {setup.network,        loss.order(), setup.points, setup.sampler, evaluation,
          GetParam().precision, loss.plain(), penalised,    loss.initial()};
}

Run BackendTest::train(const Problem& problem, const Run& run, Budget budget) const {
  return train_all(backend(), problem, {run}, budget).front();
}

oracle::LossAndGradient BackendTest::first_step(const Problem& problem, const Run& run) const {
  Run trained = train(problem, run);
  EXPECT_EQ(trained.status, RunStatus::finished);
  for (double& moment : trained.adam_m) moment /= 0.1;
  return {trained.history.at(0), trained.adam_m};
}

void BackendTest::expect_near(const LossSample& actual, const LossSample& expected) {
  EXPECT_EQ(actual.step, expected.step);
  EXPECT_NEAR(actual.initial, expected.initial, tolerance() * expected.initial);
  EXPECT_NEAR(actual.residual, expected.residual, tolerance() * expected.residual);
  EXPECT_NEAR(actual.penalty, expected.penalty, tolerance() * expected.penalty);
}

void BackendTest::expect_matches_reference(const oracle::Setup& setup, const Run& run) const {
  SCOPED_TRACE(describe(setup));
  const oracle::LossAndGradient expected = oracle::evaluate(setup, run.weights, 0);
  if (setup.penalty != Penalty::none) {
    ASSERT_GT(expected.loss.penalty, 1e-3 * expected.loss.total()) << "the case is too weak to test the penalty";
  }
  const oracle::LossAndGradient actual = first_step(problem_of(setup), run);
  expect_near(actual.loss, expected.loss);
  EXPECT_LT(relative_error(actual.gradient, expected.gradient), tolerance());
}

}  // namespace pinnfleet::suite
