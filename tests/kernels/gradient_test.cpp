// The loss and its gradient under direct evaluation, against the float64 reference.
#include <cmath>
#include <numeric>
#include <random>

#include "tests/kernels/backend_suite.hpp"

namespace pinnfleet::suite {
namespace {

using enum InitialCondition;
using enum Penalty;

constexpr std::array penalties = {none, equilibrium, stability};
constexpr std::array activations = {Activation::swish, Activation::tanh, Activation::sin};

TEST_P(BackendTest, PaperSystemsAtInitialization) {
  for (const oracle::System& system : oracle::paper_systems()) {
    for (const Penalty penalty : penalties) {
      const oracle::Setup setup = paper_setup(system, penalty, sized(penalty == stability ? 1024 : 100, 9));
      expect_matches_reference(setup, initial_run(setup));
    }
  }
}

TEST_P(BackendTest, SmallBatchOnThePaperNetwork) {
  expect_matches_reference(paper_setup(oracle::van_der_pol(), stability, 70));
}

TEST_P(BackendTest, PaperSystemsWithEitherInitialCondition) {
  for (const oracle::System& system : oracle::paper_systems()) {
    for (const InitialCondition initial : {hard, soft})
      expect_matches_reference(small_setup(system, equilibrium, initial));
  }
}

// The slope of `loss` at 0, by central differences of fourth order.
double finite_difference(const std::function<double(double)>& loss) {
  constexpr double h = 1e-4;
  return (8 * (loss(h) - loss(-h)) - (loss(2 * h) - loss(-2 * h))) / (12 * h);
}

// A float32 loss is too coarse for differences, so there they are taken of the reference's loss.
TEST_P(BackendTest, GradientMatchesFiniteDifferences) {
  std::mt19937 random(1);
  for (const oracle::System& system : oracle::paper_systems()) {
    for (const Penalty penalty : penalties) {
      SCOPED_TRACE(system.name + ", penalty " + std::to_string(static_cast<int>(penalty)));
      oracle::Setup setup = paper_setup(system, penalty, sized(21, 5));
      setup.network.width = sized(50, 7);
      const Problem problem = problem_of(setup);
      const auto run = initial_run(setup);
      const std::vector<double> gradient = first_step(problem, run).gradient;
      const double norm = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
      // Partly along the gradient, so that the slope is far from zero, and partly at random.
      std::vector<double> direction = gradient;
      std::normal_distribution<double> noise(0, 1 / std::sqrt(double(gradient.size())));
      for (double& entry : direction) entry = entry / norm + noise(random);
      const double slope = finite_difference([&](double distance) {
        auto moved = run;
        for (std::size_t i = 0; i < direction.size(); ++i) moved.weights[i] += distance * direction[i];
        return (single() ? oracle::evaluate(setup, moved.weights, 0) : first_step(problem, moved)).loss.total();
      });
      EXPECT_NEAR(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0), slope,
                  tolerance() * std::abs(slope));
    }
  }
}

TEST_P(BackendTest, SmallNetworksOfEveryOrderAndActivation) {
  for (const oracle::System& system : {oracle::pitchfork(), oracle::driven_pendulum(), oracle::third_order(),
                                       oracle::fourth_order(), oracle::mixed_orders()}) {
    for (const Activation activation : activations) {
      for (const InitialCondition initial : {hard, soft}) {
        oracle::Setup setup = small_setup(system, equilibrium, initial);
        setup.network.activation = activation;
        setup.eps = 20;
        expect_matches_reference(setup);
      }
    }
  }
}

TEST_P(BackendTest, AnyPointCountWithEitherSampler) {
  for (const int points : {1, 2, 3, 7, 16, 31, 32, 33, 63, 64, 65, 97, 257, sized(4099, 130)}) {
    oracle::Setup setup = small_setup(oracle::van_der_pol(), stability, points % 3 == 0 ? hard : soft);
    setup.points = points;
    setup.network.width = 5;
    for (const Sampler sampler : {Sampler::random, Sampler::grid}) {
      setup.sampler = sampler;
      expect_matches_reference(setup);
    }
  }
}

TEST_P(BackendTest, AnyDepthAndWidth) {
  const std::vector<std::pair<int, int>> shapes = {{1, 1},  {1, 50}, {2, 1},  {3, 2},  {8, 7},  {3, 8},  {2, 16},
                                                   {3, 17}, {2, 33}, {2, 63}, {3, 64}, {2, 65}, {2, 100}};
  for (const auto& [depth, width] : shapes) {
    for (const oracle::System& system : {oracle::lotka_volterra(), oracle::duffing()}) {
      oracle::Setup setup = small_setup(system, equilibrium, soft);
      setup.network.depth = depth;
      setup.network.width = width;
      setup.points = sized(75, 5);
      expect_matches_reference(setup);
    }
  }
}

// From here on, a GPU multiplies with cuBLAS.
TEST_P(BackendTest, SmallBatchOnAWideNetwork) {
  oracle::Setup setup = small_setup(oracle::van_der_pol(), stability, soft);
  setup.network = {3, 131, 1, Activation::tanh};
  expect_matches_reference(setup);
}

TEST_P(BackendTest, WideAndDeepNetworks) {
  const std::vector<std::pair<oracle::System, NetworkShape>> cases = {
      {oracle::lotka_volterra(), {4, 128, 2, Activation::swish}},
      {oracle::duffing(), {2, 256, 1, Activation::sin}},
      {oracle::mixed_orders(), {2, 180, 3, Activation::tanh}},
      {oracle::fourth_order(), {1, 300, 1, Activation::swish}},
      {oracle::pitchfork(), {12, 60, 1, Activation::tanh}}};
  for (const auto& [system, network] : cases) {
    oracle::Setup setup = small_setup(system, equilibrium, system.orders.size() == 1 ? soft : hard);
    setup.network = network;
    setup.points = sized(301, 3);
    setup.eps = 20;
    expect_matches_reference(setup);
  }
}

TEST_P(BackendTest, ManyOutputs) {
  for (const int outputs : {5, 17, sized(256, 70)}) {
    oracle::Setup setup = small_setup(oracle::ring(outputs), equilibrium, outputs == 17 ? soft : hard);
    setup.points = outputs < 20 ? 70 : 5;
    expect_matches_reference(setup);
  }
}

TEST_P(BackendTest, StartOtherThanZeroAndALargeSeed) {
  for (const double t_start : {-3.5, 7.25}) {
    for (const InitialCondition initial : {hard, soft}) {
      oracle::Setup setup = small_setup(oracle::driven_pendulum(), stability, initial);
      setup.t_start = t_start;
      setup.settings.seed = 0x9e3779b97f4a7c15;
      expect_matches_reference(setup);
    }
  }
}

TEST_P(BackendTest, SmallModelsOfThreeToSixteenStates) {
  for (const oracle::System& system : {oracle::lorenz(), oracle::sir(), oracle::third_order(), oracle::fourth_order(),
                                       oracle::mixed_orders(), oracle::ring(16)}) {
    oracle::Setup setup = small_setup(system, stability, hard);
    setup.points = system.x0.size() > 6 ? sized(41, 9) : sized(1100, 21);
    expect_matches_reference(setup);
  }
}

// The grid, the weights and the scales are chosen so that every large argument is exact in float32. Otherwise its
// rounding alone would exceed the tolerance.
TEST_P(BackendTest, ActivationsFarOutsideTheFastRange) {
  for (const Activation activation : activations) {
    oracle::Setup setup = small_setup(oracle::duffing(), none, soft);
    setup.network = {1, 24, 1, activation};
    setup.sampler = Sampler::grid;
    setup.points = 32;
    setup.settings.span = 2;
    auto run = biased_run(setup);
    for (int unit = 0; unit < setup.network.width; ++unit) {
      const double size = std::ldexp(unit % 2 == 0 ? 1 : -1, unit - 4);
      run.weights[unit] = 1 + unit % 3;
      run.weights[setup.network.bias_offset(0) + unit] = size;
      // Swish passes a large argument on.
      if (activation == Activation::swish && size > 1) run.weights[setup.network.matrix_offset(1) + unit] /= size;
    }
    expect_matches_reference(setup, run);
  }
}

// With zero output weights the candidate stays at its start, 2, so the arguments are exact here too.
TEST_P(BackendTest, ModelFunctionsFarOutsideTheFastRange) {
  for (const double size : {0x1p6, 0x1p9, 0x1p17, 0x1p30}) {
    const oracle::Setup setup = small_setup(oracle::steep(size, -size, size), none, hard);
    auto run = biased_run(setup);
    std::fill(run.weights.begin() + std::ptrdiff_t(setup.network.matrix_offset(setup.network.depth)), run.weights.end(),
              0);
    expect_matches_reference(setup, run);
  }
}

// The coefficient reaches zero on the way. A late start tests the bias corrections and the count in the points' key.
TEST_P(BackendTest, SmallRunsFollowTheReferenceThroughAdam) {
  for (const auto& [first, steps, width] : {std::array{0, 8, 11}, {0, 4, 171}, {69997, 70000, 11}}) {
    SCOPED_TRACE("from step " + std::to_string(first) + " at width " + std::to_string(width));
    oracle::Setup setup = small_setup(oracle::van_der_pol(), stability, soft);
    setup.network.width = width;
    setup.settings.steps = steps;
    setup.settings.gamma = first == 0 ? 0.5 : 1.5;
    setup.settings.learning_rate = 4e-3;
    auto start = biased_run(setup);
    start.step = first;
    // With no past, Adam's first update is the gradient's sign, which rounding decides for entries near zero.
    start.adam_m.assign(start.weights.size(), 0x1p-10);
    start.adam_v.assign(start.weights.size(), 0x1p-16);
    auto expected = oracle::train(setup, start);
    auto actual = train(problem_of(setup), start);
    EXPECT_EQ(actual.status, RunStatus::finished);
    EXPECT_EQ(actual.step, steps);
    for (std::size_t i = 0; i < start.weights.size(); ++i) {
      actual.weights.at(i) -= start.weights[i];
      expected.weights[i] -= start.weights[i];
    }
    EXPECT_LT(relative_error(actual.weights, expected.weights), tolerance());
    EXPECT_LT(relative_error(actual.adam_m, expected.adam_m), tolerance());
    EXPECT_LT(relative_error(actual.adam_v, expected.adam_v), tolerance());
    ASSERT_EQ(actual.history.size(), first == 0 ? steps + 1 : 1);
    for (const LossSample& sample : actual.history) expect_near(sample, expected.history.at(sample.step - first));
  }
}

}  // namespace
}  // namespace pinnfleet::suite
