// Jobs that are killed, stopped, doubled or out of disk.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "tests/drivers/program.hpp"

namespace pinnfleet {
namespace {

using testing::HasSubstr;

class Interruption : public ProgramTest {
 protected:
  Interruption() {
    scratch.write("m.ode", "par a=1\nx'=a*x-x^3\ninit x=0.3\n@ total=5\n");
    scratch.write("s.toml", R"(
      model = ["van-der-pol", "m.ode"]
      penalty = ["none", "stability"]
      steps = [300, 1100]
      seeds = 5
      layers = "2x12"
      points = 256)");
  }

  void expect_finish_with_the_same_bits() const {
    succeed(job);
    succeed("study s.toml --device cpu --out whole");
    EXPECT_EQ(result_hashes(scratch / "out"), result_hashes(scratch / "whole"));
  }

  const std::string job = "study s.toml --device cpu --out out --resume";
  const std::string endless = job + " --steps 1e9";
};

TEST_F(Interruption, AStudyKilledAtRandomMomentsResumesToTheSameBits) {
  std::mt19937 random(1);
  int kills = 0;
  std::set<std::string> checkpoints;
  // The lives grow longer, so that the first ones end during start-up and the job finishes on any machine.
  for (double life = 5'000;; life *= 1.1, ++kills) {
    Process process(scratch.path(), job + " --checkpoint-seconds 0.005 --threads " + std::to_string(1 + kills % 2));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % static_cast<unsigned>(life)));
    const Outcome outcome = process.stop(SIGKILL);
    if (exists(scratch / "out/job.json")) break;
    ASSERT_EQ(outcome.code, -SIGKILL) << outcome.err;
    checkpoints.insert(contents_of(scratch / "out/checkpoint.bin"));
  }
  EXPECT_GE(checkpoints.size(), 4) << "too few kills fell within training";
  expect_finish_with_the_same_bits();
}

TEST_F(Interruption, SignalsSaveAndExitWith75) {
  for (const int signal : {SIGTERM, SIGINT}) {
    Process process(scratch.path(), endless);
    ASSERT_TRUE(process.await("training"));
    std::filesystem::remove(scratch / "out/checkpoint.bin");
    const Outcome outcome = process.stop(signal);
    EXPECT_EQ(outcome.code, 75);
    EXPECT_THAT(outcome.err, HasSubstr("--resume"));
    EXPECT_TRUE(exists(scratch / "out/checkpoint.bin"));
  }
}

TEST_F(Interruption, ALiveJobKeepsOthersOut) {
  const Process first(scratch.path(), endless);
  ASSERT_TRUE(first.await("training"));
  for (const std::string& second : {endless, std::string("train pitchfork --device cpu --out out --overwrite")}) {
    const Outcome outcome = run(second);
    EXPECT_EQ(outcome.code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("in use"));
  }
}

TEST_F(Interruption, AFailedWriteIsReportedAndTheJobResumes) {
  // Blocks of 512 bytes: enough for the first checkpoints, but not for all the results.
  const Outcome outcome =
      Process(scratch.path(), job + " --threads 1 --checkpoint-seconds 0.005", "ulimit -f 200").wait();
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write out/"));
  EXPECT_TRUE(exists(scratch / "out/checkpoint.bin"));
  expect_finish_with_the_same_bits();
}

TEST_F(Interruption, ResumingAFinishedJobTrainsNothingAndOtherInputIsRefused) {
  const std::string summary = succeed(job + " --steps 2 --json");
  const Outcome again = run(job + " --steps 2 --json");
  EXPECT_EQ(again.out, summary);
  EXPECT_EQ(again.err, "");
  EXPECT_EQ(Process(scratch / "out", "study ../s.toml --out . --resume --steps 2").wait().code, 0);
  EXPECT_THAT(run(job + " --steps 3").err, HasSubstr("steps was 2, not 3"));
  scratch.write("m.ode", "par a=1\nx'=a*x-x^5\ninit x=0.3\n@ total=5\n");
  const Outcome changed = run(job + " --steps 2");
  EXPECT_EQ(changed.code, 2);
  EXPECT_THAT(changed.err, HasSubstr("m.ode"));
}

}  // namespace
}  // namespace pinnfleet
