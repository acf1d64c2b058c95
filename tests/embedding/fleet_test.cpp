#include <future>

#include "engine/job_folder.hpp"
#include "engine/plan.hpp"
#include "engine/study_file.hpp"
#include "tests/embedding/support.hpp"

namespace pinnfleet::v1 {
namespace {

class Embedded : public testing::Test {
 protected:
  static Callbacks cancelling_after(int questions) {
    return {.cancelled = [questions]() mutable { return questions-- <= 0; }};
  }
  Job job(const Options::Entry& existing = {"resume", true}) const {
    return Job::train(small_model(), small_job({{"out", folder.string()}, existing}));
  }

  Scratch scratch;
  std::filesystem::path folder = scratch / "job";
};

TEST_F(Embedded, AdvancingInStepsGivesTheBitsOfAJob) {
  Fleet fleet(small_model(), small_job());
  ASSERT_EQ(fleet.runs(), 20);
  EXPECT_TRUE(fleet.advance(7));
  EXPECT_TRUE(fleet.advance(33));
  const std::vector<double> lengths = fleet.table().numbers("steps");
  for (int run = 0; run < 20; ++run) EXPECT_EQ(fleet.step(run), std::min(lengths[run], 40.0));
  EXPECT_FALSE(fleet.finished());
  fleet.advance(1000);
  EXPECT_TRUE(fleet.finished());
  fleet.save(folder);
  EXPECT_EQ(result_hashes(folder), hashes_of_one_process());
  EXPECT_EQ(fleet.table("history").cells, Results(folder).table("history").cells);
}

TEST_F(Embedded, FleetsAndJobsContinueEachOthersFolders) {
  Fleet first(small_model(), small_job());
  EXPECT_FALSE(first.advance(35, cancelling_after(3)));
  first.save(folder);
  EXPECT_THAT(refusal_of([&] { first.save(folder); }), HasSubstr("already holds"));
  EXPECT_FALSE(job().run(cancelling_after(1)));

  Fleet second = Fleet::load(folder, {{"threads", 2}, {"device", "cpu"}});
  EXPECT_FALSE(second.finish(cancelling_after(1)));
  EXPECT_TRUE(second.finish());
  second.save(folder, {{"resume", true}});
  EXPECT_EQ(result_hashes(folder), hashes_of_one_process());

  Fleet::load(folder).save(scratch / "copy");
  EXPECT_EQ(result_hashes(scratch / "copy"), result_hashes(folder));
}

TEST_F(Embedded, AnExceptionInACallbackLosesNothing) {
  Fleet fleet(small_model(), small_job());
  const Callbacks throwing = {.on_progress = [](const Progress& progress) {
    if (progress.steps_done > 100) throw std::domain_error("stop");
  }};
  EXPECT_THROW(fleet.advance(50, throwing), std::domain_error);
  EXPECT_THROW(fleet.finish(throwing), std::domain_error);
  fleet.finish();
  fleet.save(folder);
  EXPECT_EQ(result_hashes(folder), hashes_of_one_process());
}

TEST_F(Embedded, SeparateObjectsWorkFromSeparateThreadsAndPrintNothing) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  auto other = std::async(std::launch::async, hashes_of_one_process);
  Fleet fleet(small_model(), small_job());
  fleet.finish();
  fleet.save(folder);
  const auto expected = other.get();
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(result_hashes(folder), expected);
}

TEST_F(Embedded, ACancelledJobGoesOnWhenItIsRunAgain) {
  Job fresh = job({"overwrite", false});
  EXPECT_FALSE(fresh.run(cancelling_after(2)));
  EXPECT_TRUE(fresh.run());
  EXPECT_EQ(result_hashes(folder), hashes_of_one_process());
}

TEST_F(Embedded, OverwritingRemovesTheReportsFiguresAndNoOthers) {
  ASSERT_TRUE(job().run());
  scratch.write("job/report-figures/loss.svg", std::string(figure_heading) + "<svg/>");
  scratch.write("job/report-figures/mine.svg", "<svg/>");
  ASSERT_TRUE(job({"overwrite", true}).run());
  EXPECT_FALSE(exists(folder / "report-figures/loss.svg"));
  EXPECT_TRUE(exists(folder / "report-figures/mine.svg"));
}

TEST_F(Embedded, AReferenceThatWasStoppedIsIntegratedAgain) {
  const Study study(parse_study("model = 'duffing'", "study", {}));
  const Judge judge;
  int steps = 0;
  const StopCheck stop_soon = [&] {
    if (++steps == 10) throw std::domain_error("stop");
  };
  EXPECT_THROW(std::ignore = judge.reference(study.settings(0), stop_soon), std::domain_error);
  EXPECT_EQ(steps, 10);
  EXPECT_TRUE(judge.reference(study.settings(0))->complete());
}

// The second run's reference takes seconds.
TEST_F(Embedded, CancellingLeavesARunWhoseVerdictTakesLongInFlight) {
  const auto model = Model::parse("par w=1\nx'=w*y\ny'=-w*x\ninit x=1");
  const Options options = {{"set", "w=1,2000"}, {"seeds", 1},      {"steps", 0},
                           {"threads", 1},      {"device", "cpu"}, {"out", folder.string()}};
  bool training = false;
  int questions = 0;
  Progress last;
  const Callbacks callbacks = {.on_progress = [&](const Progress& progress) { training = true, last = progress; },
                               .cancelled = [&] { return training && ++questions > 2; }};
  EXPECT_FALSE(Job::train(model, options).run(callbacks));
  EXPECT_LT(last.runs_done, 2);
  EXPECT_TRUE(exists(folder / "checkpoint.bin"));
}

TEST_F(Embedded, BadOptionsAreNamed) {
  const auto refusal = [](const Options& options) { return refusal_of([&] { Fleet(small_model(), options); }); };
  EXPECT_THAT(refusal({{"step", 5}}), HasSubstr("the nearest known one is 'steps'"));
  EXPECT_THAT(refusal({{"threads", 1}, {"threads", 2}}), HasSubstr("--threads takes one value"));
  EXPECT_THAT(refusal({{"x0", {1.0, 2.0, 3.0}}}), HasSubstr("has 2 states"));
  EXPECT_THAT(refusal(Options().per_run("seed", std::array{1, 2}).per_run("mu", std::array{1.0})),
              HasSubstr("'mu' has values for 1 run, but 'seed' for 2"));
  EXPECT_THAT(refusal({{"seeds", 1e7}, {"layers", "4x2000"}}), HasSubstr("more than this machine has"));
  EXPECT_THAT(refusal_of([] { Job::train(small_model(), {{"resume", true}}); }), HasSubstr("requires --out"));
  EXPECT_THAT(refusal_of([] { Model::parse("x'=y"); }), HasSubstr("model:1:4"));
}

}  // namespace
}  // namespace pinnfleet::v1
