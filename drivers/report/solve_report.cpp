#include <fmt/format.h>

#include <algorithm>

#include "drivers/report/markup.hpp"
#include "drivers/report/solution_report.hpp"
#include "engine/job_folder.hpp"
#include "engine/text.hpp"

namespace pinnfleet::report {
namespace {

constexpr std::size_t most_solutions_shown = 20;
constexpr std::size_t most_points_a_line = 3000;

// Even within each window, so that they crowd where the solution is fast.
std::vector<double> times_to_draw(const Solution& solution) {
  const std::vector<double>& ends = solution.network.ends;
  const std::size_t count = std::clamp<std::size_t>(30 * ends.size(), 200, most_points_a_line);
  std::vector<double> times;
  for (std::size_t i = 0; i <= count && !ends.empty(); ++i) {
    const double place = double(i * ends.size()) / double(count);
    const std::size_t window = std::min(static_cast<std::size_t>(place), ends.size() - 1);
    const double offset = std::lerp(window == 0 ? 0 : ends[window - 1], ends[window], place - double(window));
    times.push_back(std::min(solution.network.t_start + offset, solution.holds_until));
  }
  return times;
}

Style style_of_solution(const SolutionIndex& index, const SolvedRun& run, std::size_t shown) {
  constexpr std::size_t most_labels = 7;
  const bool labelled = index.runs > 1 && shown <= most_labels;
  const std::string label = index.labels[0] == "group" ? run.labels[0] : fmt::format("run {}", run.number);
  return {.colour = colours::series(run.number), .label = labelled ? label : ""};
}

Figure windows_figure(const SolutionIndex& index, const std::vector<SolvedRun>& runs) {
  Plot errors{.title = "Error", .x = {.label = "t"}, .y = {.label = "relative error", .log = true}};
  Plot lengths{.title = "Windows", .x = {.label = "t"}, .y = {.label = "length", .log = true}};
  double first = INFINITY;
  double last = -INFINITY;
  for (const SolvedRun& run : runs) {
    const PiecewiseNetwork& network = run.solution.network;
    std::vector<double> times;
    std::vector<double> error;
    std::vector<double> length;
    for (std::size_t w = 0; w < network.ends.size(); w += 2 * network.ends.size() / most_points_a_line + 1) {
      const double start = w == 0 ? 0 : network.ends[w - 1];
      times.insert(times.end(),
                   {network.t_start + start, std::min(network.t_start + network.ends[w], run.solution.holds_until)});
      error.insert(error.end(), 2, run.solution.window_errors[w]);
      length.insert(length.end(), 2, network.ends[w] - start);
    }
    errors.line(times, error, style_of_solution(index, run, runs.size()));
    lengths.line(times, length, style_of_solution(index, run, runs.size()));
    first = std::min(first, network.t_start);
    last = std::max(last, run.solution.holds_until);
  }
  errors.line({first, last}, {index.tolerance, index.tolerance},
              {.colour = colours::ink, .label = "tolerance", .dashed = true});
  return {.panels = {errors, lengths}, .width = 380};
}

}  // namespace

SolveTally::SolveTally(const SolutionFolder& folder) {
  folder.for_each_run([&](const SolvedRun& run) {
    solved += static_cast<int>(run.solution.solved());
    windows += std::ssize(run.solution.network.ends);
    largest_error = std::max(largest_error, run.solution.error);
    if (first.size() < most_solutions_shown) first.push_back(run);
    if (first_missed.size() < most_solutions_shown && !run.solution.solved()) first_missed.push_back(run);
  });
}

std::string solve_verdict(const SolutionIndex& index, const SolveTally& tally) {
  const std::string error = fmt::format("; the largest error is {:.2g}", tally.largest_error);
  return fmt::format("{} of {} met the tolerance of {} to the end{}.", tally.solved, count_text(index.runs, "run"),
                     index.tolerance, tally.solved == index.runs ? error : "");
}

std::string miss_text(const SolutionIndex& index, const SolvedRun& run) {
  return fmt::format("{} holds up to t = {} only: {}",
                     index.runs == 1 ? "the solution" : fmt::format("run {}", run.number), run.solution.holds_until,
                     run.solution.problem);
}

Table runs_table(const SolutionIndex& index, const std::vector<SolvedRun>& runs) {
  Table table{{"run"}};
  table.header.insert(table.header.end(), index.labels.begin(), index.labels.end());
  table.header.insert(table.header.end(), {"t_end", "holds until", "error", "windows", "attempts"});
  for (const auto& [number, labels, solution] : runs) {
    std::vector<std::string>& row = table.rows.emplace_back(1, std::to_string(number));
    row.insert(row.end(), labels.begin(), labels.end());
    row.insert(row.end(), {number_text(solution.t_end), number_text(solution.holds_until), rounded(solution.error),
                           std::to_string(solution.network.ends.size()), std::to_string(solution.attempts)});
  }
  return table;
}

Figure trajectories_figure(const SolutionIndex& index, const std::vector<SolvedRun>& runs) {
  constexpr std::size_t most_states = 12;
  Figure figure;
  for (std::size_t k = 0; k < std::min(index.states.size(), most_states); ++k) {
    figure.panels.push_back({.title = index.states[k], .x = {.label = "t"}});
  }
  for (const SolvedRun& run : runs) {
    const std::vector<double> times = times_to_draw(run.solution);
    const std::vector<double> states = run.solution.states(times);
    for (std::size_t k = 0; k < figure.panels.size(); ++k) {
      figure.panels[k].line(times, column_of(states, index.states.size(), k),
                            style_of_solution(index, run, runs.size()));
    }
  }
  return figure;
}

Page solve_report(const SolutionFolder& folder) {
  const SolutionIndex& index = folder.index();
  const SolveTally tally(folder);
  Page page("Solutions of " + index.model);
  page.paragraph(solve_verdict(index, tally));
  for (const SolvedRun& run : tally.first_missed) page.paragraph("Missed: " + miss_text(index, run) + '.');
  const std::string shown = std::ssize(tally.first) < index.runs
                                ? fmt::format(" The first {} runs are shown; runs.csv lists all.", tally.first.size())
                                : "";
  page.heading("Trajectories");
  page.figure("trajectories", trajectories_figure(index, tally.first), "The networks, as far as they hold." + shown);
  page.heading("Accuracy");
  page.figure("windows", windows_figure(index, tally.first),
              "Each window's largest error, relative to the state's largest magnitude, and its length.");
  page.table(runs_table(index, tally.first));
  return page;
}

Page solution_report(const SolutionFolder& folder) {
  return recorded_command(folder.path()) == "fit" ? fit_report(folder, FitSummary::read(folder.path()))
                                                  : solve_report(folder);
}

}  // namespace pinnfleet::report
