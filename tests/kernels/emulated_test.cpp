// The suite on the CUDA backend's own source, run by the emulator.
#include "kernels/cuda/backend.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/kernels/backend_suite.hpp"

namespace pinnfleet::suite {
namespace {

using emulator::ThreadOrder;

Device emulated(const std::string& name, Math math, Precision precision, ThreadOrder order) {
  return {"emulated_" + name, DeviceKind::emulated, precision, [=](int) {
            emulator::set_thread_order(order, 1);
            return std::unique_ptr<Backend>(cuda::pinnfleet_make_cuda_backend(0, math));
          }};
}

const auto devices =
    ::testing::Values(emulated("fma_forward", Math::fma, Precision::f32, ThreadOrder::forward),
                      emulated("fma_reverse", Math::fma, Precision::f64, ThreadOrder::reverse),
                      emulated("tf32x3_shuffled", Math::tf32x3, Precision::f32, ThreadOrder::shuffled));

INSTANTIATE_TEST_SUITE_P(, BackendTest, devices, ::testing::PrintToStringParamName());

class ThreadOrderTest : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(, ThreadOrderTest, devices, ::testing::PrintToStringParamName());

// A missing barrier shows here even if its effect is too small for the tolerance of the other tests.
TEST_P(ThreadOrderTest, SameBitsInEveryOrder) {
  for (const Evaluation evaluation : {Evaluation::direct, Evaluation::automatic}) {
    for (const int width : {19, 171}) {
      oracle::Setup setup = small_setup(oracle::van_der_pol(), Penalty::stability, InitialCondition::soft);
      setup.network.width = width;
      setup.points = 270;
      setup.settings.steps = 2;
      const Problem problem = problem_of(setup, evaluation);
      emulator::set_thread_order(ThreadOrder::forward);
      const auto forward = train(problem, biased_run(setup));
      EXPECT_EQ(forward.status, RunStatus::finished);
      for (const ThreadOrder order : {ThreadOrder::reverse, ThreadOrder::shuffled}) {
        emulator::set_thread_order(order, width);
        EXPECT_TRUE(same_bits(train(problem, biased_run(setup)), forward)) << "width " << width;
      }
    }
  }
}

}  // namespace
}  // namespace pinnfleet::suite
