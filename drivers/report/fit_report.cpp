#include <fmt/format.h>

#include <algorithm>

#include "drivers/report/markup.hpp"
#include "drivers/report/solution_report.hpp"
#include "engine/text.hpp"

namespace pinnfleet::report {
namespace {

std::string title_of_series(const FitSummary& summary, const FittedSeries& series) {
  return series.group.empty() ? series.name : fmt::format("{}, {} {}", series.name, summary.group_column, series.group);
}

Plot data_and_fit(const FitSummary& summary, const FittedSeries& series) {
  const bool log = summary.loss == "log";
  Plot plot{.title = title_of_series(summary, series), .x = {.label = summary.time_column}, .y = {.log = log}};
  plot.line(series.curve_times, series.curve, {.label = "fit", .sets_range = !log});
  if (!series.sigmas.empty() && series.sigmas.size() == series.values.size()) {
    std::vector<double> lows = series.values;
    std::vector<double> highs = series.values;
    for (std::size_t i = 0; i < lows.size(); ++i) {
      lows[i] = log ? lows[i] * std::exp(-series.sigmas[i]) : lows[i] - series.sigmas[i];
      highs[i] = log ? highs[i] * std::exp(series.sigmas[i]) : highs[i] + series.sigmas[i];
    }
    plot.intervals(series.times, lows, highs, {.colour = colours::grey, .label = "one sigma"});
  }
  plot.points(series.times, series.values, {.colour = colours::ink, .label = "data"});
  return plot;
}

Plot residual_plot(const FitSummary& summary, const FittedSeries& series) {
  Plot plot{.title = title_of_series(summary, series), .x = {.label = summary.time_column}};
  if (series.times.empty()) return plot;
  plot.line({series.times.front(), series.times.back()}, {0, 0}, {.colour = colours::grey});
  plot.points(series.times, series.residuals, {.colour = colours::red});
  return plot;
}

// With the digits that its standard error warrants, and at least six.
std::string estimate_text(double value, double std_error, int least_digits) {
  if (!std::isfinite(value)) return "-";
  const double digits = std::ceil(std::log10(std::abs(value) / std_error)) + 2;
  return fmt::format("{:.{}g}", value, digits > least_digits ? static_cast<int>(std::min(digits, 10.0)) : least_digits);
}

}  // namespace

std::vector<std::string> column_notes(const FitSummary& summary) {
  std::vector<std::string> used = {summary.time_column + " as the time"};
  if (!summary.group_column.empty()) used.push_back(summary.group_column + " as the group");
  for (const Series& series : summary.series) {
    used.push_back(fmt::format("{} as {}{}", series.column, series.name,
                               series.sigma.empty() ? "" : " with sigma " + series.sigma));
  }
  std::vector<std::string> notes = {fmt::format("Columns used: {}.", fmt::join(used, ", "))};
  notes.push_back(summary.unused_columns.empty()
                      ? "Columns left: none."
                      : fmt::format("Columns left: {}.", fmt::join(summary.unused_columns, ", ")));
  if (summary.missing > 0)
    notes.push_back(fmt::format("Skipped as empty or NA: {}.", count_text(summary.missing, "cell")));
  return notes;
}

Table estimates_table(const FitSummary& summary, std::size_t rows) {
  Table table{{"name", "estimate", "std_error", "95% interval", ""}};
  const bool grouped = !summary.group_column.empty();
  if (grouped) table.header.insert(table.header.begin(), summary.group_column);
  for (const Estimate& estimate : std::span(summary.estimates).first(std::min(rows, summary.estimates.size()))) {
    const double error = estimate.std_error;
    const std::string interval =
        estimate_text(estimate.low, error, 4) + " to " + estimate_text(estimate.high, error, 4);
    std::vector<std::string>& row = table.rows.emplace_back();
    if (grouped) row.push_back(estimate.group.empty() ? "(shared)" : estimate.group);
    row.insert(row.end(),
               {estimate.name, estimate_text(estimate.value, error, 6), std::isinf(error) ? "inf" : rounded(error),
                std::isfinite(error) ? interval : "-", estimate.note});
  }
  return table;
}

std::string fit_verdict(const FitSummary& summary) {
  GroupSummary all{.name = "", .cost = 0, .mismatch = 0};
  std::int64_t failed = 0;
  for (const GroupSummary& group : summary.groups) {
    all.measurements += group.measurements;
    all.cost += group.cost;
    all.mismatch = std::max(all.mismatch, group.mismatch);
    failed += static_cast<int>(!group.problem.empty());
  }
  if (failed > 0 && summary.groups.size() == 1) return "The fit failed, so these values are no estimates.";
  if (failed > 0)
    return fmt::format("The fit failed for {} of {} groups, whose values are no estimates.", failed,
                       summary.groups.size());
  return fmt::format(
      "Sum of squares {:.6g} over {}. Verified: the reference integrator agrees with the networks to {:.1g}.", all.cost,
      count_text(all.measurements, "measurement"), all.mismatch);
}

Page fit_report(const SolutionFolder& folder, const FitSummary& summary) {
  constexpr std::size_t most_rows = 500;
  constexpr std::int64_t most_trajectories = 20;
  Page page("Fit of " + summary.model);
  page.paragraph(fit_verdict(summary));
  for (const GroupSummary& group : summary.groups) {
    if (!group.problem.empty())
      page.paragraph(fmt::format("Failed{}{}: {}.", group.name.empty() ? "" : " for ", group.name, group.problem));
  }
  for (const std::string& warning : summary.warnings) page.paragraph("Warning: " + warning + '.');
  page.heading("Estimates");
  page.table(estimates_table(summary, most_rows));
  if (summary.estimates.size() > most_rows) page.paragraph("estimates.csv has the rest.");

  Figure fits;
  Figure residuals;
  for (const FittedSeries& series : summary.plots) {
    fits.panels.push_back(data_and_fit(summary, series));
    residuals.panels.push_back(residual_plot(summary, series));
  }
  fits.width = residuals.width = summary.plots.size() <= 2 ? 380 : fits.width;
  page.heading("Data and fit");
  for (const std::string& note : column_notes(summary)) page.paragraph(note);
  const bool all_shown = summary.plots.size() == summary.groups.size() * summary.series.size();
  page.figure("fit", fits,
              fmt::format("The measurements, and the model with the estimates.{}",
                          all_shown ? "" : " Not all groups are shown."));
  page.heading("Residuals");
  page.figure(
      "residuals", residuals,
      fmt::format("{} less fitted, divided by any sigma. The standard errors assume that these are independent and "
                  "of one spread; a pattern says otherwise.",
                  summary.loss == "log" ? "In logarithms, measured" : "Measured"));
  std::vector<SolvedRun> runs;
  folder.for_each_run([&](const SolvedRun& run) { runs.push_back(run); }, 0, most_trajectories);
  page.heading("States");
  page.figure("states", trajectories_figure(folder.index(), runs), "The states at the estimates, measured or not.");
  return page;
}

}  // namespace pinnfleet::report
