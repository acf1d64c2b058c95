// The reports of `solve` and `fit`, and the tables that their summaries share with them.
#pragma once

#include "drivers/report/page.hpp"
#include "engine/fit/fit_summary.hpp"
#include "engine/solve/solution_folder.hpp"

namespace pinnfleet::report {

// The runs of a folder, counted, and the first few and the first few that missed the tolerance.
struct SolveTally {
  explicit SolveTally(const SolutionFolder& folder);

  std::int64_t solved = 0;
  std::int64_t windows = 0;
  double largest_error = 0;
  std::vector<SolvedRun> first, first_missed;
};

// One sentence: "3 of 4 runs are within the tolerance of 1e-06; ..."
std::string solve_verdict(const SolutionIndex& index, const SolveTally& tally);
// "run 3 holds up to t = 0.99 only: the solution blows up near t = 1"
std::string miss_text(const SolutionIndex& index, const SolvedRun& run);
Table runs_table(const SolutionIndex& index, const std::vector<SolvedRun>& runs);
Page solve_report(const SolutionFolder& folder);

// Which columns were used and which were left, a sentence each.
std::vector<std::string> column_notes(const FitSummary& summary);
// Of at most `rows` estimates.
Table estimates_table(const FitSummary& summary, std::size_t rows);
std::string fit_verdict(const FitSummary& summary);
Page fit_report(const SolutionFolder& folder, const FitSummary& summary);

// Of either kind of folder.
Page solution_report(const SolutionFolder& folder);

// A panel for each of the first states, with a line for each run.
Figure trajectories_figure(const SolutionIndex& index, const std::vector<SolvedRun>& runs);

}  // namespace pinnfleet::report
