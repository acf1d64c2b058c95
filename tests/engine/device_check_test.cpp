#include "engine/device_check.hpp"

#include <gmock/gmock.h>

#include "engine/job.hpp"
#include "tests/engine/fake_gpu.hpp"
#include "tests/engine/studies.hpp"

namespace pinnfleet {
namespace {

using testing::HasSubstr;

Plan plan_with(const std::string& lines) {
  return {study_of("model = 'van-der-pol'\nlayers = '2x8'\npenalty = ['none', 'stability']\n" + lines), 1};
}

// The message of the DeviceError, or nothing.
std::string complaint(const std::function<void(Run&)>& distort, const std::string& lines = "") {
  try {
    check_device(plan_with(lines), FakeGpu({.distort = distort}), *cpu::make_backend(1));
  } catch (const DeviceError& error) {
    return error.what();
  }
  return {};
}

std::function<void(Run&)> scale_gradient(double factor) {
  return [factor](Run& run) {
    for (double& entry : run.adam_m) entry *= factor;
  };
}

TEST(DeviceCheck, AllowsForRounding) {
  EXPECT_EQ(complaint(scale_gradient(1 + 1e-4)), "");
  EXPECT_EQ(complaint(scale_gradient(1 + 1e-4), "lr = 1e30"), "");
  EXPECT_EQ(complaint(scale_gradient(1 + 1e-12), "precision = 'f64'"), "");
}

TEST(DeviceCheck, AllowsARunThatIsNotFiniteOnEitherSide) { EXPECT_EQ(complaint(scale_gradient(1), "c0 = 1e300"), ""); }

TEST(DeviceCheck, CatchesAWrongGradient) {
  EXPECT_THAT(complaint(scale_gradient(1.02)), HasSubstr("the gradient differs"));
  EXPECT_THAT(complaint(scale_gradient(NAN)), HasSubstr("the gradient differs"));
  EXPECT_THAT(complaint(scale_gradient(1 + 1e-5), "precision = 'f64'\nevaluation = 'direct'"),
              HasSubstr("the gradient differs"));
}

TEST(DeviceCheck, CatchesAFaultInThePenaltyAlone) {
  EXPECT_THAT(complaint([](auto& run) { run.history.back().penalty = 0; }), HasSubstr("of run 10 the loss differs"));
}

TEST(DeviceCheck, StopsAJobBeforeAnythingIsWritten) {
  const Scratch scratch;
  JobOptions options;
  options.folder = scratch / "out";
  const auto faulty = [] { return std::make_unique<FakeGpu>(GpuQuirks{.distort = scale_gradient(0)}); };
  EXPECT_THROW(run_job(plan_with("steps = 1"), options, faulty), DeviceError);
  EXPECT_FALSE(exists(options.folder));
}

}  // namespace
}  // namespace pinnfleet
