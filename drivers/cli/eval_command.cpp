#include <fmt/format.h>

#include <algorithm>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/output.hpp"
#include "drivers/cli/solve_commands.hpp"
#include "engine/solve/solution_folder.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {
namespace {

constexpr std::size_t max_named_runs = 10;

// A state that the run's model lacks stays empty.
void print_run(NumberTable& table, const std::vector<std::string>& columns, const RunResult& run,
               std::span<const double> times, std::span<const double> trajectory) {
  const std::vector<std::string>& states = run.settings.model->states;
  std::vector<std::ptrdiff_t> places;
  places.reserve(states.size());
  for (const std::string& state : states)
    places.push_back(std::find(columns.begin() + 2, columns.end(), state) - columns.begin());
  std::vector<std::string> fields(columns.size());
  fields[0] = std::to_string(run.number);
  for (std::size_t i = 0; i < times.size(); ++i) {
    fields[1] = number_text(times[i]);
    for (std::size_t k = 0; k < states.size(); ++k) fields[places[k]] = number_text(trajectory[i * states.size() + k]);
    table.add(fields);
  }
}

}  // namespace

ExitCode eval_command(const EvalArguments& arguments, const CommonArguments& common) {
  if (SolutionFolder::holds_solutions(arguments.folder)) return eval_solutions(arguments, common);
  const Results results(arguments.folder);
  const auto for_each_chosen = [&](const auto& visit) {
    results.for_each_run([&](const RunResult& run) {
      if (arguments.run.value_or(run.number) == run.number) visit(run, arguments.times.times(run.settings.scenario));
    });
  };

  // Whatever is refused is refused before the first line.
  std::vector<std::string> columns = {"run", "t"};
  Counts counts;
  std::vector<std::string> unproven;
  for_each_chosen([&](const RunResult& run, const std::vector<double>& times) {
    Results::require_trajectory(run, times);
    for (const std::string& state : run.settings.model->states) {
      if (std::find(columns.begin() + 2, columns.end(), state) == columns.end()) columns.push_back(state);
    }
    counts.add(run.verdict);
    if (!run.verdict.success() && unproven.size() <= max_named_runs) {
      unproven.push_back(unproven.size() < max_named_runs ? std::to_string(run.number) : "...");
    }
  });
  if (counts.runs == 0) {
    throw InputError(fmt::format("{} has no run {}; its runs are 0 to {}", arguments.folder, arguments.run.value_or(0),
                                 results.study().runs() - 1));
  }

  NumberTable table(columns, common.json);
  for_each_chosen([&](const RunResult& run, const std::vector<double>& times) {
    print_run(table, columns, run, times, results.trajectory(run, times));
  });
  table.close();
  if (!unproven.empty()) {
    std::fflush(stdout);
    fmt::print(stderr, "warning: {} of {} did not succeed and may be far from the true solution: run {}\n",
               counts.runs - counts.successes, count_text(counts.runs, "run"), fmt::join(unproven, ", "));
  }
  return exit_finished;
}

}  // namespace pinnfleet::cli
