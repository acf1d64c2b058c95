#include "engine/verdict.hpp"

#include <gmock/gmock.h>

#include "tests/engine/studies.hpp"

namespace pinnfleet {
namespace {

using testing::HasSubstr;

Settings settings_of(const std::string& model, const std::string& lines = "") {
  return study_of("model = 'm'\nlayers = '1x1'\ninitial = 'soft'\npenalty = 'none'\n" + lines +
                  "\nmodels.m.text = \"\"\"" + model + "\"\"\"")
      .settings(0);
}

// The verdict on a network whose outputs are constant.
Verdict judge_constant(const Settings& settings, const std::vector<double>& values) {
  Run run;
  run.status = RunStatus::finished;
  run.weights.resize(settings.network.weight_count() - values.size());
  run.weights.insert(run.weights.end(), values.begin(), values.end());
  return Judge()(settings, run);
}

TEST(Verdict, GridHasASpacingOfAHundredthWithinLimits) {
  EXPECT_EQ(verdict_times({{}, {}, 2, 15}).size(), 1301);
  EXPECT_EQ(verdict_times({{}, {}, 2, 15}).back(), 15);
  EXPECT_EQ(verdict_times({{}, {}, 0, 1}).size(), 1000);
  EXPECT_EQ(verdict_times({{}, {}, 0, 1e9}).size(), 100'000);
}

TEST(Verdict, ErrorsMatchTheirClosedForms) {
  // x = t on [0, 100] against the constant 50; the derivative is not judged.
  const Verdict line = judge_constant(settings_of("x''=0\ninit x'=1\n@ total=100"), {50});
  EXPECT_NEAR(line.worst_error, 1, 1e-6);
  EXPECT_NEAR(line.rel_l2, 0.5, 1e-4);
  // A constant has the scale 1e-3 of its size, which a variable that is zero throughout borrows.
  const Settings still = settings_of("x'=0\ny'=0\ninit x=1000");
  EXPECT_NEAR(judge_constant(still, {1000.1, 0}).worst_error, 0.1, 1e-9);
  EXPECT_NEAR(judge_constant(still, {1000, 0.2}).worst_error, 0.2, 1e-9);
  EXPECT_TRUE(judge_constant(still, {1000.1, 0}).success());
  EXPECT_NEAR(judge_constant(settings_of("x'=0"), {0.3}).worst_error, 0.3, 1e-9);
}

TEST(Verdict, AFlatLinePassesOnlyThePapersTestForACoolingBody) {
  const Verdict flat = judge_constant(settings_of("x'=293-x\ninit x=310"), {300});
  EXPECT_TRUE(flat.paper_success());
  EXPECT_FALSE(flat.success());
}

TEST(Verdict, SaysWhereAFailedRunEnded) {
  const Settings pitchfork = settings_of("x'=x-x^3\ninit x=0.1");
  EXPECT_EQ(judge_constant(pitchfork, {0.01}).ending, "stuck at the unstable equilibrium (0)");
  EXPECT_EQ(judge_constant(pitchfork, {-1}).ending, "stuck at the stable equilibrium (-1)");
  EXPECT_EQ(judge_constant(pitchfork, {1}).ending, "on a wrong path to the stable equilibrium (1)");
  EXPECT_EQ(judge_constant(pitchfork, {3}).ending, "off the true trajectory");
}

TEST(Verdict, NothingSucceedsWithoutFiniteValuesAndAReference) {
  const Verdict broken = judge_constant(settings_of("x'=-x"), {NAN});
  EXPECT_EQ(broken.status, Verdict::Status::diverged);
  EXPECT_FALSE(broken.success() || broken.paper_success());
  const Verdict unknown = judge_constant(settings_of("x'=x^2\ninit x=1"), {1});
  EXPECT_EQ(unknown.status, Verdict::Status::no_reference);
  EXPECT_THAT(unknown.ending, HasSubstr("blows up"));
  EXPECT_FALSE(unknown.success() || unknown.paper_success());
}

TEST(Verdict, RunsWithOneScenarioShareTheirReference) {
  const Study study = study_of("model = 'duffing'\nseeds = 1\nt_end = [5, 6]\nlr = [1, 2]");
  const Judge judge;
  EXPECT_EQ(judge.reference(study.settings(0)), judge.reference(study.settings(1)));
  EXPECT_NE(judge.reference(study.settings(0)), judge.reference(study.settings(2)));
}

}  // namespace
}  // namespace pinnfleet
