// A GPU's regime kernels are compared with the CPU's before a job starts.
#include "engine/regimes/job.hpp"
#include "tests/engine/fake_gpu.hpp"
#include "tests/engine/scratch.hpp"

namespace pinnfleet::regimes {
namespace {

// Its networks see time run 5% fast.
class HastyMachine final : public Machine {
 public:
  [[nodiscard]] MachineLimits limits() const override { return cpu_->limits(); }
  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes) const override { return cpu_->allocate(bytes); }
  void upload(void* to, const void* from, std::size_t bytes) const override { cpu_->upload(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) const override { cpu_->download(to, from, bytes); }
  void run(const Launch<float>& launch, int workers) const override {
    Launch<float> hasty = launch;
    hasty.design.time_rate *= 1.05;
    cpu_->run(hasty, workers);
  }
  void run(const Launch<double>& launch, int workers) const override { cpu_->run(launch, workers); }
  void run(const Integration& integration, int workers) const override { cpu_->run(integration, workers); }
  void solve(int size, std::span<const double> matrices, std::span<double> sides) const override {
    cpu_->solve(size, matrices, sides);
  }

 private:
  std::unique_ptr<Machine> cpu_ = GpuQuirks().machine();
};

TEST(RegimeJob, StopsBeforeItWritesIfTheGpuDisagrees) {
  const Scratch scratch;
  const RegimeJob job({std::make_shared<const Model>(load_model("forced-duffing")),
                       {{"vary", "F0=0.3,0.8"}, {"trajectories", "10"}, {"seeds", "1"}, {"epochs", "1"}}},
                      {});
  JobOptions options;
  options.folder = scratch / "out";
  GpuQuirks quirks;
  quirks.machine = [] { return std::make_unique<HastyMachine>(); };
  EXPECT_THROW(job.run(options, [&] { return std::make_unique<FakeGpu>(quirks); }), DeviceError);
  EXPECT_FALSE(exists(options.folder));
  EXPECT_EQ(job.run(options, [] { return std::make_unique<FakeGpu>(GpuQuirks()); }), JobEnd::finished);
}

}  // namespace
}  // namespace pinnfleet::regimes
