// One suite for every backend. A test program lists its devices and instantiates BackendTest over them.
//
// The tests whose names begin with Small reach every kernel and are quick enough for compute-sanitizer.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/backend.hpp"
#include "tests/reference/training.hpp"

namespace pinnfleet::suite {

enum class DeviceKind { cpu, gpu, emulated };

struct Device {
  std::string name;
  DeviceKind kind;
  Precision precision;
  std::function<std::unique_ptr<Backend>(int threads)> make_backend;
};

// The name of a test's instance, such as cuda_fma_f32.
std::ostream& operator<<(std::ostream& stream, const Device& device);

// One step on a network and a point count that fill no tile evenly, with an eps at which the penalty counts.
oracle::Setup small_setup(oracle::System system, Penalty penalty, InitialCondition initial);
// One step of the paper's protocol.
oracle::Setup paper_setup(oracle::System system, Penalty penalty, int points);

// A new run, with Glorot weights and zero biases.
Run initial_run(const oracle::Setup& setup);
// The same with biases that are not zero.
Run biased_run(const oracle::Setup& setup);

// Takes all runs to their ends, refilling slots as they fall idle.
std::vector<Run> train_all(const Backend& backend, const Problem& problem, std::vector<Run> runs, Budget budget = {});

// ‖actual - expected‖ / ‖expected‖
double relative_error(std::span<const double> actual, std::span<const double> expected);
// Every number that training sets.
std::vector<double> numbers_of(const Run& run);
bool same_bits(const Run& a, const Run& b);

class BackendTest : public ::testing::TestWithParam<Device> {
 protected:
  using Run = pinnfleet::Run;  // hidden by a member of the base

  void SetUp() override;

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] static bool single() { return GetParam().precision == Precision::f32; }
  [[nodiscard]] static double tolerance() { return single() ? 1e-4 : 1e-9; }
  // The emulator is about a thousand times slower than a core.
  [[nodiscard]] static int sized(int native, int emulated) {
    return GetParam().kind == DeviceKind::emulated ? emulated : native;
  }

  // It has every penalty that the system allows, so runs with different ones can share it.
  [[nodiscard]] static Problem problem_of(const oracle::Setup& setup, Evaluation evaluation = Evaluation::direct);
  [[nodiscard]] Run train(const Problem& problem, const Run& run, Budget budget = {}) const;
  // The loss and gradient of a run of one step.
  [[nodiscard]] oracle::LossAndGradient first_step(const Problem& problem, const Run& run) const;
  static void expect_near(const LossSample& actual, const LossSample& expected);
  void expect_matches_reference(const oracle::Setup& setup, const Run& run) const;
  void expect_matches_reference(const oracle::Setup& setup) const {
    expect_matches_reference(setup, biased_run(setup));
  }

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace pinnfleet::suite
