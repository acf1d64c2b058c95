#include "engine/estimate.hpp"

#include <algorithm>

#include "engine/stopwatch.hpp"

namespace pinnfleet {
namespace {

constexpr std::size_t max_trials = 8;
constexpr double warm_up_seconds = 0.05;
constexpr double trial_seconds = 0.4;

double trial(const Plan& plan, const FleetPlan& planned, const Backend& backend, int threads) {
  const std::unique_ptr<Fleet> fleet = backend.make_fleet(planned.problem, planned.runs);
  const std::int64_t slots = fleet->slots();
  const std::int64_t cells = std::ssize(planned.cells);
  for (int slot = 0; slot < slots; ++slot) {
    // From all over the sweep, and with the fastest axis, such as the penalty, in turn.
    Run run = plan.make_run(plan.study().cell(planned.cells[(slot * cells / slots + slot) % cells]).first_run);
    run.settings.steps = std::max(run.settings.steps, 100'000);
    fleet->put(slot, run);
  }
  fleet->advance({warm_up_seconds});
  const Stopwatch training;
  const std::int64_t steps = fleet->advance({trial_seconds}).steps;
  const double step_seconds = steps > 0 ? training.seconds() / static_cast<double>(steps) : 0;

  const Settings settings = plan.study().cell(planned.cells[0]).settings;
  const Run run = fleet->get(0);
  static_cast<void>(plan.judge()(settings, run));  // computes what the runs share
  const Stopwatch judging;
  static_cast<void>(plan.judge()(settings, run));
  return step_seconds * static_cast<double>(planned.steps) +
         judging.seconds() * static_cast<double>(planned.runs) / threads;
}

// Proportional to a fleet's time, roughly.
double size_of(const FleetPlan& fleet) {
  const Problem& problem = fleet.problem;
  return static_cast<double>(fleet.steps + fleet.runs) * static_cast<double>(problem.network.weight_count()) *
         (problem.order + 1);
}

}  // namespace

double estimate_seconds(const Plan& plan, const Backend& backend, int threads) {
  std::vector<std::reference_wrapper<const FleetPlan>> fleets(plan.fleets().begin(), plan.fleets().end());
  std::erase_if(fleets, [](const FleetPlan& fleet) { return fleet.runs == 0; });  // those of other shards
  const std::size_t trials = std::min(fleets.size(), max_trials);
  double seconds = 0;
  double tried_size = 0;
  for (std::size_t i = 0; i < trials; ++i) {
    const FleetPlan& fleet = fleets[i * fleets.size() / trials];
    seconds += trial(plan, fleet, backend, threads);
    tried_size += size_of(fleet);
  }
  double whole_size = 0;
  for (const FleetPlan& fleet : fleets) whole_size += size_of(fleet);
  return seconds * whole_size / tried_size;
}

}  // namespace pinnfleet
