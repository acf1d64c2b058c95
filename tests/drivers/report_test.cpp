#include <gmock/gmock.h>

#include <algorithm>

#include "drivers/report/markup.hpp"
#include "drivers/report/ruler.hpp"
#include "drivers/report/success.hpp"
#include "engine/study_file.hpp"
#include "tests/drivers/program.hpp"

namespace pinnfleet::report {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::vector<std::string> tick_texts(const Scale& scale, Extent data) {
  std::vector<std::string> texts;
  for (const Tick& tick : Ruler(scale, data, 0, 250).ticks(true, 12)) texts.push_back(tick.text + tick.exponent);
  return texts;
}

// The values are those of SciPy's binomtest(k, n).proportion_ci(method="wilson").
TEST(Wilson, MatchesSciPy) {
  EXPECT_NEAR(wilson_interval(3, 10).low, 0.1077913, 1e-7);
  EXPECT_NEAR(wilson_interval(3, 10).high, 0.6032219, 1e-7);
  EXPECT_NEAR(wilson_interval(0, 20).high, 0.1611252, 1e-7);
  EXPECT_EQ(wilson_interval(0, 20).low, 0);
  EXPECT_EQ(wilson_interval(20, 20).high, 1);
  EXPECT_TRUE(std::isnan(wilson_interval(0, 0).low));
}

TEST(Markup, KeepsTextAsText) {
  EXPECT_EQ(escaped("<a b=\"c\">x'&"), "&#60;a b=&#34;c&#34;&#62;x&#39;&#38;");
  EXPECT_EQ(escaped("µ caf\xE9 \x01"), "µ caf� �");
  EXPECT_EQ(shortened("ααααα", 3), "αα…");
  EXPECT_EQ(shortened("ααα", 3), "ααα");
}

TEST(Ruler, PlacesRoundTicks) {
  EXPECT_THAT(tick_texts({}, {-1, 1}), ElementsAre("−1.0", "−0.5", "0.0", "0.5", "1.0"));
  EXPECT_THAT(tick_texts({.log = true}, {1e-3, 1}), ElementsAre("10−3", "10−2", "10−1", "100"));
  EXPECT_THAT(tick_texts({.names = {"a", "b"}}, {}), ElementsAre("a", "b"));
  EXPECT_DOUBLE_EQ(Ruler({.log = true, .low = 1, .high = 100}, {}, 200, 0).pixel(10), 100);
}

TEST(Ruler, TellsTicksApartAtAnyMagnitude) {
  for (const Extent data : {Extent{}, {0, 0}, {5, 5}, {1e9, 1e9 + 2}, {0, 1e-200}, {-1e200, 1e200}, {310, 310.001}}) {
    std::vector<std::string> texts = tick_texts({}, data);
    EXPECT_GE(texts.size(), 2) << data.low << " to " << data.high;
    EXPECT_EQ(std::ranges::adjacent_find(texts), texts.end()) << data.low << " to " << data.high;
  }
}

TEST(Plot, DropsStraightStretchesAndBreaksLinesAtGaps) {
  Plot plot{.x = {.low = 0, .high = 10}, .y = {.low = 0, .high = 10}};
  plot.line({0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 9, NAN, 5, 6, INFINITY});
  EXPECT_THAT(to_svg({.panels = {plot}, .width = 100, .height = 100}, "f"),
              HasSubstr(R"(d="M0,100 20,80 30,10M50,50 60,40")"));
}

TEST(Page, ReplacesItsOwnFiguresAndNoOthers) {
  const Scratch scratch;
  const Figure figure{.panels = {Plot{}}};
  Page earlier("earlier");
  earlier.figure("old", figure, "");
  earlier.write(scratch.path());
  scratch.write("report-figures/edited.svg", "<svg/>");

  Page page("later");
  page.figure("../New", figure, "");
  page.figure("new", figure, "");
  page.write(scratch.path());
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(scratch / "report-figures")) names.push_back(entry.path().filename());
  EXPECT_THAT(names, testing::UnorderedElementsAre("edited.svg", "new.svg", "new-2.svg"));
}

class Report : public ProgramTest {
 protected:
  // Of a job with small networks, which must be drawn without a warning.
  std::string report_of(const std::string& command) const {
    const Outcome outcome = run(command + " --device cpu --layers 2x8 --points 32 --out out --overwrite");
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
    std::string html = contents_of(scratch / "out/report.html");
    for (const char* broken : {"nan,", ",nan", "\"nan", "inf,", ",inf"}) EXPECT_THAT(html, Not(HasSubstr(broken)));
    return html;
  }

  std::string figure(const std::string& name) const {
    return contents_of(scratch / ("out/report-figures/" + name + ".svg"));
  }
};

TEST_F(Report, SaysWhereFailedRunsEndedAndIsDrawnAgainAlike) {
  const std::string html = report_of("train duffing --x0 0.01,0 --t-end 20 --penalty none --seeds 3 --steps 2000");
  EXPECT_THAT(html, HasSubstr("0 of 3 runs succeeded"));
  EXPECT_THAT(html, HasSubstr(">0–57%<"));
  const std::string ending = "stuck at the unstable equilibrium (0, 0)";
  const std::size_t stuck = occurrences(contents_of(scratch / "out/runs.csv"), ending);
  ASSERT_GT(stuck, 0);
  EXPECT_EQ(occurrences(html, ending), stuck + 1);
  EXPECT_THAT(html, HasSubstr(">" + std::to_string(stuck) + "</td><td>" + ending));
  EXPECT_THAT(figure("duffing-phase-portrait"), HasSubstr(">unstable equilibrium<"));
  EXPECT_THAT(figure("duffing-trajectories"), HasSubstr(">reference<"));
  for (const char* name : {"duffing-phase-portrait", "duffing-trajectories", "duffing-loss"}) {
    EXPECT_EQ(occurrences(figure(name), colours::red), 3 + 1) << name;  // one is the legend's
    EXPECT_EQ(occurrences(figure(name), colours::green), 0) << name;
  }
  fs::remove(scratch / "out/report.html");
  EXPECT_EQ(succeed("report out"), "out/report.html\n");
  EXPECT_EQ(contents_of(scratch / "out/report.html"), html);
  EXPECT_EQ(run("report missing").code, 2);
}

TEST_F(Report, CountsEachCellOfAHeatMap) {
  // Only k = 0 keeps x near its start, where an untrained network with a long time scale stays.
  scratch.write("drift.ode", "par k=0\nx'=k\ninit x=1\n");
  report_of("train drift.ode --set k=1,0 --t-end 1,2,3 --time-scale 1e6 --seeds 2 --steps 0");
  const std::string map = figure("drift-ode-success-map");
  EXPECT_EQ(occurrences(map, ">2/2<"), 3);
  EXPECT_EQ(occurrences(map, ">0/2<"), 3);
  // k rises from the bottom, so its successes lie in the lower half.
  EXPECT_EQ(occurrences(map, R"(y="65.0" width="66.7" height="65.0" fill=")" + colours::ramp(1)), 3);
}

TEST_F(Report, KeepsUsersTextAsText) {
  scratch.write("<b>&.ode", "# </pre><i>caf\xC3\xA9\nx'=if(x<2)then(-x)else(0)\ninit x=1\n");
  const std::string html = report_of("train '<b>&.ode' --seeds 1 --steps 2 --penalty-formula '(x<1)*growth'");
  for (const char* markup : {"<b>", "<i>", "x<1", "x<2"}) EXPECT_THAT(html, Not(HasSubstr(markup)));
  EXPECT_THAT(html, HasSubstr("&#60;b&#62;&#38;.ode"));
  EXPECT_THAT(html, HasSubstr("&#60;/pre&#62;&#60;i&#62;café"));
}

TEST_F(Report, DrawsMixedModelsWithDivergedAndUnjudgedRuns) {
  scratch.write("blow.ode", "x'=x^2\n");
  scratch.write("chain.ode", "x[1..20]'=-x[j]\ninit x1=1\n");
  scratch.write("study.toml", R"(seeds = 2
    steps = 20
    t_end = 2
    sweep = [{model = "blow.ode", x0 = [-1, 1]}, {model = "pitchfork", lr = [1e-3, 1e30]},
             {model = ["chain.ode", "forced-duffing"]}])");
  const std::string html = report_of("study study.toml");
  EXPECT_THAT(html, HasSubstr("2 diverged. 2 more had no reference"));
  EXPECT_THAT(html, HasSubstr("not judged: the solution blows up"));
  EXPECT_THAT(html, HasSubstr("The first 4 of 20 variables"));
  EXPECT_THAT(figure("pitchfork-success-by-lr"), HasSubstr(">success (%)<"));
  EXPECT_THAT(figure("forced-duffing-phase-portrait"), Not(HasSubstr("equilibrium")));

  EXPECT_THAT(report_of("study study.toml --keep none"), HasSubstr("--keep none stored no networks"));
  EXPECT_EQ(figure("pitchfork-trajectories"), "");
  EXPECT_NE(figure("pitchfork-loss"), "");
}

TEST_F(Report, StatesItsSamplingOfALargeJob) {
  const std::string html = report_of("train duffing --t-end 5 --seeds 1500 --steps 0");
  EXPECT_THAT(html, HasSubstr("0 of 1500 runs succeeded"));
  EXPECT_THAT(html, HasSubstr("50 of the model&#39;s 1500 runs"));
  EXPECT_THAT(html, HasSubstr("1500 runs without success: the first 200"));
  EXPECT_THAT(html, HasSubstr("at most 1000 runs"));
  EXPECT_LT(html.size(), 300'000);
}

TEST_F(Report, LosesNoResultsWhenDrawingFails) {
  scratch.write("out/report-figures", "a file in the folder's way");
  const Outcome outcome = run("train pitchfork --device cpu --seeds 1 --steps 1 --out out");
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the results are saved, but drawing failed"));
  EXPECT_EQ(numbers_in(succeed("eval out --grid 3")).size(), 3);
  EXPECT_EQ(run("report out").code, 1);
}

TEST(BuiltInStudy, HasTheRunsThatTheDocsState) {
  for (const auto& [name, runs] : std::map<std::string, int>{
           {"table1", 2000}, {"table2", 440}, {"table3", 2200}, {"figure1", 80}, {"figure2", 4000}, {"figure3", 100}}) {
    EXPECT_EQ(Study(read_study(fs::path(PINNFLEET_STUDIES) / (name + ".toml"))).runs(), runs) << name;
  }
}

}  // namespace
}  // namespace pinnfleet::report
