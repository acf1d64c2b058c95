// Spectral gradients along whole runs, against the standard: the error is under 2% of the difference between two draws
// of the points, or within three times direct evaluation's own rounding error.

#include <algorithm>
#include <iostream>

#include "systems/loss.hpp"
#include "tests/kernels/backend_suite.hpp"

namespace pinnfleet::suite {
namespace {

struct Case {
  std::string model;
  std::vector<double> x0;
  double span;
  bool penalised;
  NetworkShape network = {};
  int steps = 25000;
  int points = 1024;
};

struct Findings {
  double worst = 0;  // the error, as a share of what the standard allows
  int most_nodes = 0;
  double mean_nodes = 0;
  double direct_share = 0;
};

class Probe {
 public:
  Probe(const Backend& backend, Problem problem, Evaluation evaluation, Precision precision) {
    problem.evaluation = evaluation;
    problem.precision = precision;
    fleet_ = backend.make_fleet(problem, 1);
  }

  // A tenth of the gradient of the run's next step.
  std::vector<double> gradient(Run run) {
    run.adam_m.clear();
    return advance(run, 1).adam_m;
  }
  Run advance(const Run& run, int steps) {
    fleet_->put(0, run);
    fleet_->advance({1e6, steps});
    return fleet_->get(0);
  }

 private:
  std::unique_ptr<Fleet> fleet_;
};

// Stops every `interval` steps, which must be odd so that the stops fall at all distances from the mesh's checks.
Findings follow(const Backend& backend, Precision precision, const Case& test, int interval) {
  const Model model =
      test.model.find('=') == std::string::npos ? load_model(test.model) : parse_model(test.model, "test");
  const bool first_order = model.order() == 1;
  const Loss loss(model, first_order ? InitialCondition::hard : InitialCondition::soft);
  Problem problem{.network = test.network,
                  .order = loss.order(),
                  .points = test.points,
                  .plain = loss.plain(),
                  .penalised = {loss.penalised(Penalty::stability)},
                  .initial = loss.initial()};
  problem.network.outputs = static_cast<int>(model.variables.size());

  Run run;
  run.settings = {.steps = test.steps,
                  .penalty = test.penalised ? 0 : -1,
                  .span = test.span,
                  .time_scale = first_order ? test.span : 1,
                  .c0 = 2};
  run.uniforms = loss.uniforms({model.defaults.parameters, test.x0, 0, test.span}, run.settings.time_scale, 0.01);
  run.weights = initial_weights(problem.network, 0);

  Probe spectral(backend, problem, Evaluation::automatic, precision);
  Probe direct(backend, problem, Evaluation::direct, precision);
  Probe exact(backend, problem, Evaluation::direct, Precision::f64);
  constexpr int draws = 3;
  Findings findings;
  for (; run.status == RunStatus::training; run = spectral.advance(run, interval)) {
    const std::vector<double> truth = exact.gradient(run);
    // The noise lies mostly along one direction, so a single pair of draws can be close by chance.
    double between_draws = 0;
    Run redrawn = run;
    for (redrawn.settings.seed = 1; redrawn.settings.seed <= draws; ++redrawn.settings.seed) {
      between_draws += relative_error(direct.gradient(redrawn), truth) / draws;
    }
    const double allowed = std::max(0.02 * between_draws, 3 * relative_error(direct.gradient(run), truth));
    const double error = relative_error(spectral.gradient(run), truth);
    EXPECT_LE(error, allowed) << test.model << " at step " << run.step << " with " << run.mesh.panels << " panels";
    findings.worst = std::max(findings.worst, error / allowed);
  }
  EXPECT_EQ(run.status, RunStatus::finished);

  run.history.pop_back();  // the closing sample is always direct
  for (const LossSample& sample : run.history) {
    findings.most_nodes = std::max(findings.most_nodes, sample.nodes);
    findings.mean_nodes += sample.nodes / double(run.history.size());
    findings.direct_share += sample.nodes == 0 ? 1 / double(run.history.size()) : 0;
  }
  std::cout << "worst share of the allowed error " << findings.worst << ", nodes " << findings.mean_nodes << " (most "
            << findings.most_nodes << "), direct " << findings.direct_share << ", last loss "
            << run.history.back().total() << '\n';
  return findings;
}

TEST_P(BackendTest, SmallSpectralRunsMeetTheStandard) {
  const NetworkShape small = {2, 9, 1, Activation::tanh};
  const std::vector<Case> cases = {
      {"van-der-pol", {0.3, 0}, 5, true, small, 4, 203},
      {"lotka-volterra", {1.1, 1.1}, 12, true, small, 4, 203},
      {"x''''=-x-y\ny'=x''-y", {1, 0, 0, 0, 1}, 2, false, small, 2, 203},
      {"duffing", {0.3, 0}, 5, true, {2, 200}, 2, 90},  // through cuBLAS on a GPU
  };
  for (const Case& test : cases) {
    EXPECT_EQ(follow(backend(), GetParam().precision, test, 3).direct_share, 0) << test.model;
  }
}

TEST_P(BackendTest, SmallSpectralRunsRefineThenFallBack) {
  for (const NetworkShape& network :
       {NetworkShape{2, 9, 1, Activation::sin}, NetworkShape{2, 200, 1, Activation::sin}}) {
    EXPECT_EQ(
        follow(backend(), GetParam().precision, {"van-der-pol", {0.3, 0}, 2000, true, network, 1, 70}, 1).direct_share,
        1);
  }
  const Case sharp = {"van-der-pol", {0.3, 0}, 60, true, {2, 9, 1, Activation::sin}, 2, 400};
  EXPECT_GT(follow(backend(), GetParam().precision, sharp, 1).most_nodes, 32);
}

// Whole runs take seconds each, so they are left to float32 on the fast devices.
bool takes_whole_runs(const Device& device) {
  return device.kind != DeviceKind::emulated && device.precision == Precision::f32 &&
         device.name.find("SCALAR") == std::string::npos && device.name.find("EMU128") == std::string::npos;
}

TEST_P(BackendTest, WholeSpectralRunsMeetTheStandard) {
  if (!takes_whole_runs(GetParam())) GTEST_SKIP() << "too slow here";
  const std::vector<Case> cases = {
      {"pitchfork", {0.1}, 15, true},           {"pitchfork", {0.4}, 12, false},
      {"duffing", {0.3, 0}, 14, true},          {"van-der-pol", {0.3, 0}, 13, true},
      {"van-der-pol", {0.5, 0}, 15, true},      {"van-der-pol", {0.1, 0}, 14, false},
      {"lotka-volterra", {1.1, 1.1}, 14, true},
  };
  for (const Case& test : cases) {
    const Findings findings = follow(backend(), Precision::f32, test, 197);
    EXPECT_LT(findings.direct_share, 0.1) << test.model;
  }
}

TEST_P(BackendTest, WholeSpectralRunsOffThePaperMeetTheStandard) {
  if (!takes_whole_runs(GetParam())) GTEST_SKIP() << "too slow here";
  const NetworkShape sines = {4, 50, 1, Activation::sin};
  EXPECT_GT(follow(backend(), Precision::f32, {"van-der-pol", {2, 0}, 1000, true, sines, 300}, 13).direct_share, 0.5);
  follow(backend(), Precision::f32, {"van-der-pol", {2, 0}, 200, true, sines, 1000}, 29);
  follow(backend(), Precision::f32, {"van-der-pol", {2, 0}, 200, true, {}, 3000}, 61);
  follow(backend(), Precision::f32, {"van-der-pol", {2, 0}, 13, false, {}, 2000, 8192}, 197);
  follow(backend(), Precision::f32, {"x''=-4*x'-400*x", {1, 0}, 1, false, sines, 3000}, 61);
  follow(backend(), Precision::f32, {"x'=1000*heav(t-1)-x", {500}, 3, false, {}, 3000}, 61);
}

}  // namespace
}  // namespace pinnfleet::suite
