#include "engine/job.hpp"

#include <gmock/gmock.h>

#include "engine/summary.hpp"
#include "tests/engine/fake_gpu.hpp"
#include "tests/engine/studies.hpp"

namespace pinnfleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* mixed_study = R"(
layers = "2x8"
points = 256
seeds = 3
steps = [40, 90]
penalty = ["none", "stability"]
[[sweep]]
model = "van-der-pol"
[[sweep]]
model = "pitchfork"
precision = ["f32", "f64"]
)";

constexpr const char* tiny = "model = 'pitchfork'\nlayers = '1x3'\npoints = 8\n";

class Job : public testing::Test {
 protected:
  JobEnd train(const std::string& study, const std::string& folder, JobOptions options = {},
               const std::optional<GpuQuirks>& gpu = {}) const {
    options.folder = scratch / folder;
    return run_job(Plan(study_of(study, scratch.path()), options.threads), options, [&]() -> std::unique_ptr<Backend> {
      if (gpu) return std::make_unique<FakeGpu>(*gpu);
      return cpu::make_backend(options.threads);
    });
  }

  static JobOptions with(Existing existing) {
    JobOptions options;
    options.existing = existing;
    return options;
  }

  static JobOptions resumed_for(int rounds) {
    JobOptions options = with(Existing::resume);
    options.cancelled = [rounds]() mutable { return rounds-- <= 0; };
    return options;
  }

  [[nodiscard]] std::vector<RunResult> runs_in(const std::string& folder) const {
    std::vector<RunResult> runs;
    Results(scratch / folder).for_each_run([&](const RunResult& run) { runs.push_back(run); });
    return runs;
  }

  [[nodiscard]] std::vector<double> weights_in(const std::string& folder, std::size_t run) const {
    return Results(scratch / folder).weights(runs_in(folder).at(run));
  }

  Scratch scratch;
};

TEST_F(Job, GivesTheSameBitsHoweverItIsScheduled) {
  train(mixed_study, "one");
  JobOptions threaded;
  threaded.threads = 3;
  train(mixed_study, "threads", threaded);
  train(mixed_study, "slots", threaded, GpuQuirks{.slots = 5, .steps_a_call = 7});
  EXPECT_EQ(result_hashes(scratch / "threads"), result_hashes(scratch / "one"));
  EXPECT_EQ(result_hashes(scratch / "slots"), result_hashes(scratch / "one"));

  train("model = 'van-der-pol'\nlayers = '2x8'\npoints = 256\nsteps = 90\nseed = 2\nseeds = 1", "alone");
  EXPECT_EQ(weights_in("alone", 0), weights_in("one", 11));
}

TEST_F(Job, ResumesOnDevicesWithMoreOrFewerSlotsAndRecordsThem) {
  train(mixed_study, "whole");
  int sittings = 0;
  for (JobEnd end = JobEnd::cancelled; end == JobEnd::cancelled && sittings < 9; ++sittings) {
    end =
        train(mixed_study, "parts", resumed_for(2), GpuQuirks{.slots = sittings % 2 == 0 ? 12 : 2, .steps_a_call = 23});
  }
  EXPECT_THAT(error_of([&] { Results(scratch / "parts"); }), HasSubstr("not finished"));
  EXPECT_EQ(train(mixed_study, "parts", with(Existing::resume)), JobEnd::finished);
  EXPECT_EQ(result_hashes(scratch / "parts"), result_hashes(scratch / "whole"));
  const Results results(scratch / "parts");
  EXPECT_THAT(results.record().devices(), HasSubstr("cuda (Fake, fma), then cpu"));
  EXPECT_EQ(results.record().steps(), 18 * (40 + 90));
}

TEST_F(Job, ResumesWhenCancelledWhileItWritesTheTables) {
  const std::string study = std::string(tiny) + "steps = 1";
  train(study, "whole");
  JobOptions options = with(Existing::resume);
  options.cancelled = [&] { return exists(scratch / "parts/state.safetensors"); };
  ASSERT_EQ(train(study, "parts", options), JobEnd::cancelled);
  train(study, "parts", with(Existing::resume));
  EXPECT_EQ(result_hashes(scratch / "parts"), result_hashes(scratch / "whole"));
}

TEST_F(Job, ACheckpointHoldsOnlyTheRunsInFlight) {
  const std::string study = std::string(tiny) + "steps = 1\nseeds = 500";
  train(study, "early", resumed_for(3));
  train(study, "late", resumed_for(100));
  EXPECT_NEAR(file_size(scratch / "late/checkpoint.bin"), file_size(scratch / "early/checkpoint.bin"), 100);
}

TEST_F(Job, RefusesADamagedCheckpoint) {
  train(mixed_study, "out", resumed_for(1));
  std::string bytes = contents_of(scratch / "out/checkpoint.bin");
  bytes[bytes.size() - 100] ^= 1;
  for (const std::string& damaged : {bytes, bytes.substr(0, bytes.size() / 2)}) {
    scratch.write("out/checkpoint.bin", damaged);
    EXPECT_THAT(error_of([&] { train(mixed_study, "out", with(Existing::resume)); }), HasSubstr("is damaged"));
  }
}

TEST_F(Job, SpreadsMoreThanAThousandRunsOverStateFiles) {
  train(std::string(tiny) + "steps = 0\nseeds = 1003", "out");
  const RunResult last = runs_in("out").back();
  EXPECT_EQ(last.state_file, "state-0001.safetensors");
  EXPECT_EQ(last.state_row, 2);
  EXPECT_EQ(weights_in("out", 1002), initial_weights(last.settings.network, 1002));
  EXPECT_EQ(weights_in("out", 999), initial_weights(last.settings.network, 999));
}

TEST_F(Job, StartsFromGivenWeightsByRunOrBySeed) {
  train(std::string(tiny) + "steps = 5\nseeds = 2", "first");
  const std::string again = std::string(tiny) + "steps = 0\ninit = 'first/state.safetensors'\n";
  train(again + "seeds = 2\nlr = [1, 2]", "by-seed");
  train(again + "seeds = 1\nlr = [1, 2]", "by-run");
  EXPECT_EQ(weights_in("by-seed", 2), weights_in("first", 0));
  EXPECT_EQ(weights_in("by-run", 1), weights_in("first", 1));
  EXPECT_THAT(error_of([&] { train(again + "seeds = 3", "bad"); }), HasSubstr("holds 2 networks"));
  EXPECT_THAT(error_of([&] { train(again + "[[sweep]]\nlayers = '2x3'", "bad"); }), HasSubstr("are 1x3"));
  EXPECT_THAT(error_of([&] { train(again + "[[sweep]]\nmodel = 'lotka-volterra'", "bad"); }),
              HasSubstr("has the shape"));
  EXPECT_THAT(error_of([&] { train(again + "seeds = 2", "first", with(Existing::overwrite)); }),
              HasSubstr("this job reads"));

  train(std::string(tiny) + "steps = 6\nseeds = 2", "first", with(Existing::overwrite));
  EXPECT_THAT(error_of([&] { train(again + "seeds = 1\nlr = [1, 2]", "by-run", with(Existing::resume)); }),
              HasSubstr("cannot resume"));
  EXPECT_THAT(error_of([&] { train(contents_of(scratch / "by-run/config.toml"), "bad"); }), HasSubstr("has changed"));

  const std::string whole = contents_of(scratch / "first/state.safetensors");
  for (const std::size_t length : {0, 7, 30, 1000}) {
    scratch.write("first/state.safetensors", whole.substr(0, length));
    EXPECT_THAT(error_of([&] { train(again + "seeds = 2", "bad"); }), HasSubstr("cut short"));
  }
}

TEST_F(Job, CountsDivergedAndUnjudgedRunsApart) {
  scratch.write("square.ode", "x'=x^2\n@ total=2\n");
  const std::string study =
      "model = 'square.ode'\nlayers = '2x8'\npoints = 32\nsteps = 1000\nseeds = 2\npenalty = 'none'\n";
  train(study + "x0 = [-1, 1]\nlr = [1e-2, 1e30]", "out");
  const Summary summary = summarise(Results(scratch / "out"));
  EXPECT_EQ(summary.counts.successes, 2);
  EXPECT_EQ(summary.counts.diverged, 2);
  EXPECT_EQ(summary.counts.no_reference, 4);
  EXPECT_THAT(summary.models.at(0).keys, ElementsAre("x(0)", "lr", "penalty"));
  EXPECT_THAT(error_of([&] { train(study + "x0 = [1, 2]", "bad"); }), HasSubstr("blows up"));
  EXPECT_FALSE(exists(scratch / "bad"));
}

TEST_F(Job, SummaryPoolsManyStartsAndHistoriesEndWithTheLoss) {
  train(std::string(tiny) + "steps = 300\nseeds = 1\nc0 = [1, 2]\nx0 = { uniform = { low = 0, high = 1 }, count = 13 }",
        "out");
  const Results results(scratch / "out");
  const ModelSummary model = summarise(results).models.at(0);
  EXPECT_THAT(model.pooled, ElementsAre("x(0)"));
  ASSERT_EQ(model.groups.size(), 2);
  EXPECT_EQ(model.groups[1].counts.runs, 13);
  const std::vector<LossSample> history = results.histories({25}).at(25);
  EXPECT_NEAR(history.size(), 100, 2);
  EXPECT_EQ(history.back().step, 300);
  EXPECT_EQ(history.back().total(), runs_in("out").at(25).verdict.loss);
}

TEST_F(Job, OverwriteDeletesOnlyAJobsOwnFiles) {
  const std::string study = std::string(tiny) + "steps = 1\n";
  train(study + "[[sweep]]\nlayers = ['1x2', '1x3']", "out");
  scratch.write("out/state-best.safetensors", "mine");
  EXPECT_THAT(error_of([&] { train(study, "out"); }), HasSubstr("--overwrite"));
  train(study + "keep = 'none'", "out", with(Existing::overwrite));
  EXPECT_EQ(contents_of(scratch / "out/state-best.safetensors"), "mine");
  EXPECT_FALSE(exists(scratch / "out/state-0000.safetensors") || exists(scratch / "out/state.safetensors"));
  EXPECT_THAT(error_of([&] { std::ignore = weights_in("out", 0); }), HasSubstr("--keep none"));

  for (const std::string name : {"runs.csv", "config.toml"}) {
    const std::string folder = "with-" + name;
    scratch.write((std::filesystem::path(folder) / name).string(), "mine");
    EXPECT_THAT(error_of([&] { train(study, folder, with(Existing::overwrite)); }), HasSubstr("does not belong"));
    EXPECT_EQ(result_hashes(scratch / folder).size(), 1);
  }
}

}  // namespace
}  // namespace pinnfleet
