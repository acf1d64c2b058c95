#include "engine/benchmark.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "engine/job.hpp"
#include "engine/results.hpp"
#include "engine/stopwatch.hpp"
#include "kernels/cpu/backend.hpp"

namespace pinnfleet {
namespace {

using BenchOptions = std::map<std::string, std::string>;

constexpr double bench_seconds = 1;
constexpr const char* bench_lorenz = "x'=10*(y-x)\ny'=x*(15-z)-y\nz'=x*y-8/3*z\ninit x=0.1,y=0.1\n@ total=3";

Plan bench_plan(const Model& model, const BenchOptions& options, int threads) {
  Sweep sweep{std::make_shared<const Model>(model), {}};
  for (const auto& [key, value] : options) sweep.axes.push_back(Axis::list(key, {value}, key));
  return {Study({{sweep}, {}}), threads};
}

// Repeats `work`, which returns how much it did.
template <class Work>
double bench_rate(const Work& work) {
  const Stopwatch watch;
  double done = 0;
  while (watch.seconds() < bench_seconds) done += static_cast<double>(work());
  return done / watch.seconds();
}

// The first steps of penalised runs, on a full device. A site takes three products a weight and channel.
Throughput bench_steps(const Backend& backend, double peak, const std::string& name, const Model& model,
                       BenchOptions options) {
  options["seeds"] = "100000";
  options["steps"] = "1000000";
  const Plan plan = bench_plan(model, options, 1);
  const Problem& problem = plan.fleets()[0].problem;
  const std::unique_ptr<Fleet> fleet = backend.make_fleet(problem, plan.study().runs());
  for (int slot = 0; slot < fleet->slots(); ++slot) fleet->put(slot, plan.make_run(slot));
  fleet->advance({bench_seconds / 10});
  const double rate = bench_rate([&] { return fleet->advance({}).steps; });
  if (problem.evaluation != Evaluation::direct) return {name, rate, "steps/s"};
  const double operations =
      6.0 * static_cast<double>(problem.network.weight_count()) * (problem.order + 1) * problem.points;
  return {name, rate, "steps/s", rate * operations / (problem.precision == Precision::f64 ? peak / 2 : peak)};
}

}  // namespace

void run_benchmarks(const std::function<std::unique_ptr<Backend>()>& open_backend, int threads,
                    const std::filesystem::path& scratch, const std::function<void(const Throughput&)>& report) {
  const std::unique_ptr<Backend> backend = open_backend();
  const double peak = backend->measure_peak();
  report({"float32 multiply-add peak", peak / 1e9, "GFLOP/s", 1});

  const Model first_order = load_model("pitchfork");
  const Model second_order = load_model("van-der-pol");
  for (const std::string evaluation : {"direct", "auto"}) {
    const auto steps = [&](const std::string& name, const Model& model, BenchOptions options) {
      options["evaluation"] = evaluation;
      report(bench_steps(*backend, peak, (evaluation == "auto" ? "spectral" : "direct") + (" step, " + name), model,
                         options));
    };
    steps("first order", first_order, {});
    steps("second order", second_order, {});
    steps("second order, float64", second_order, {{"precision", "f64"}});
    steps("second order, 4x256", second_order, {{"layers", "4x256"}});
    steps("3x3 eigenvalues", parse_model(bench_lorenz, "lorenz"), {{"eps", "100"}});
  }

  const bool gpu = backend->info().kind != "cpu";
  const Plan plan = bench_plan(second_order, {{"seeds", std::to_string(gpu ? 260 : threads)}}, threads);
  const Stopwatch training;
  run_job(plan, {.folder = scratch, .threads = threads}, open_backend);
  report({"train van-der-pol, whole runs", static_cast<double>(plan.steps()) / training.seconds(), "steps/s"});

  const Results results(scratch);
  std::optional<RunResult> run;
  results.for_each_run([&](const RunResult& each) { run = each; });
  const Scenario scenario = plan.study().settings(0).scenario;
  const std::vector<double> times = time_grid(scenario, 100'000);
  const double points =
      bench_rate([&] { return results.trajectory(run.value(), times).size() / second_order.states.size(); });
  const double operations = 2.0 * static_cast<double>(NetworkShape().weight_count()) * second_order.order();
  report(
      {"eval, one host thread", points, "points/s", points * operations / (cpu::make_backend(1)->measure_peak() / 2)});
  const std::vector<double> grid = verdict_times(scenario);
  report({"reference, one host thread",
          bench_rate([&] { return integrate_reference(second_order, scenario, grid).complete() ? 1 : 0; }),
          "solutions/s"});
}

}  // namespace pinnfleet
