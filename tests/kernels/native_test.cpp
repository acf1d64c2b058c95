// The suite on this machine's devices: each instruction set of the CPU, and the first GPU. Without a GPU its tests are
// skipped, or fail if PINNFLEET_REQUIRE_GPU is set.
#include <hwy/targets.h>

#include <algorithm>

#include "kernels/cpu/backend.hpp"
#include "kernels/cuda/backend.hpp"
#include "tests/kernels/backend_suite.hpp"
#include "tests/kernels/operations.hpp"
#include "tests/reference/perceptron.hpp"

namespace pinnfleet::suite {
namespace {

// Each instruction set that the CPU backend dispatches to on this machine.
std::vector<Device> cpu_devices(Precision precision) {
  std::vector<Device> devices;
  hwy::SetSupportedTargetsForTest(0);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const auto make = [target](int threads) {
      hwy::SetSupportedTargetsForTest(target);
      return cpu::make_backend(threads);
    };
    std::string name = "cpu_" + make(1)->info().name;
    std::erase(name, '-');
    // A target that the backend leaves out falls back to another.
    if (std::ranges::count(devices, name, &Device::name) == 0)
      devices.push_back({name, DeviceKind::cpu, precision, make});
  }
  hwy::SetSupportedTargetsForTest(0);
  return devices;
}

std::vector<Device> devices() {
  std::vector<Device> all = cpu_devices(Precision::f32);
  for (const Device& device : cpu_devices(Precision::f64)) all.push_back(device);
  const auto gpu = [](Math math) { return [math](int) { return cuda::load_backend(0, math); }; };
  all.push_back({"cuda_fma", DeviceKind::gpu, Precision::f32, gpu(Math::fma)});
  all.push_back({"cuda_fma", DeviceKind::gpu, Precision::f64, gpu(Math::fma)});
  all.push_back({"cuda_tf32x3", DeviceKind::gpu, Precision::f32, gpu(Math::tf32x3)});
  return all;
}

INSTANTIATE_TEST_SUITE_P(, BackendTest, ::testing::ValuesIn(devices()), ::testing::PrintToStringParamName());

class HostEvaluationTest : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(, HostEvaluationTest, ::testing::ValuesIn(cpu_devices(Precision::f64)),
                         ::testing::PrintToStringParamName());

// Here neighbouring lanes hold very different arguments.
TEST_P(HostEvaluationTest, OperationsMatchLibm) {
  for (const Operation& operation : operations()) {
    const std::vector<Arguments> arguments = arguments_for(operation, Precision::f64, 6000);
    std::vector<double> inputs;
    for (int k = 0; k < 3; ++k) {
      for (const Arguments& point : arguments) inputs.push_back(point[k]);
    }
    const Instruction instruction = {operation.op, 3, 0, operation.arity > 1 ? 1 : 0, operation.arity > 2 ? 2 : 0};
    std::vector<double> results(arguments.size());
    cpu::evaluate_program({3, 0, 4, {instruction}, {}, test_table(), {3}}, {}, arguments.size(), inputs, results);
    for (std::size_t i = 0; i < arguments.size() && !HasFailure(); ++i) {
      expect_matches_libm(operation, Precision::f64, arguments[i], results[i]);
    }
  }
}

TEST_P(HostEvaluationTest, NetworkJetsMatchTheReference) {
  constexpr double time_scale = 1.5;
  constexpr std::size_t points = 203;
  std::vector<double> offsets(points);
  for (std::size_t i = 0; i < points; ++i) offsets[i] = 0.02 * double(i);
  for (int order = 0; order < oracle::series_terms; ++order) {
    oracle::Setup setup = small_setup(oracle::lotka_volterra(), Penalty::none, InitialCondition::soft);
    setup.network.activation = static_cast<Activation>(order % 3);
    const std::vector<double> weights = biased_run(setup).weights;
    std::vector<double> actual(points * 2 * (order + 1));
    cpu::evaluate_network(setup.network, weights, time_scale, order, offsets, actual);
    std::vector<double> expected(actual.size());
    for (std::size_t i = 0; i < points; ++i) {
      const oracle::Perceptron network(setup.network, weights, {offsets[i] / time_scale, 1 / time_scale});
      for (int row = 0; row < 2 * (order + 1); ++row) {
        const int derivative = row / 2;
        expected[row * points + i] = std::tgamma(derivative + 1) * network.outputs()[row % 2][derivative];
      }
    }
    EXPECT_LT(relative_error(actual, expected), 1e-12) << "order " << order;
  }
}

}  // namespace
}  // namespace pinnfleet::suite
