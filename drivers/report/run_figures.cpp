#include "drivers/report/run_figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <set>

#include "drivers/report/markup.hpp"
#include "drivers/report/phase_plane.hpp"
#include "engine/text.hpp"

namespace pinnfleet::report {
namespace {

constexpr std::size_t max_drawn_variables = 4;
constexpr std::size_t max_portrait_references = 5;

Style verdict_style(const Verdict& verdict) {
  // A run that is wildly off must not flatten all the others.
  constexpr double wild_error = 10;
  if (verdict.success()) return {.colour = colours::green, .label = "success", .size = 2, .opacity = 0.8};
  if (verdict.status == Verdict::Status::no_reference) {
    return {.colour = "#8c8c8c", .label = "no reference", .shape = Style::Shape::ring, .sets_range = false};
  }
  return {.colour = colours::red,
          .label = "failure",
          .opacity = 0.8,
          .shape = Style::Shape::cross,
          .sets_range = verdict.worst_error < wild_error};
}

Style reference_style() { return {.colour = colours::ink, .label = "reference", .size = 0.9, .dashed = true}; }

std::vector<double> drawn_times(const Scenario& scenario) {
  return time_grid(scenario, std::clamp<std::size_t>(verdict_times(scenario).size() / 4, 300, 2000));
}

template <std::size_t limit>
const RunResult& first_run(const RunSample<limit>& sample) {
  return sample.begin()->second.items.begin()->second;
}

std::string parameters_text(const Model& model, const std::vector<double>& values) {
  std::string text;
  for (std::size_t k = 0; k < values.size(); ++k) text += fmt::format(", {} = {:.6g}", model.parameters[k], values[k]);
  return shortened(text, 200);
}

std::string sample_text(std::size_t drawn, std::int64_t runs) {
  if (std::cmp_equal(drawn, runs)) return runs == 1 ? "The one run." : fmt::format("All {} runs.", runs);
  return fmt::format("{} of the model's {} runs, lowest seeds first, chosen without regard to success.", drawn, runs);
}

}  // namespace

RunFigures::Curves RunFigures::curves_of(std::vector<double> times, std::span<const double> rows) const {
  const std::size_t states = model_.states.size();
  times.resize(rows.size() / states);
  Curves curves{std::move(times), {}};
  for (std::size_t k = 0; k < std::min(model_.variables.size(), max_drawn_variables); ++k) {
    const std::size_t state = model_.variables[k].first_state;
    curves.states[state] = column_of(rows, states, state);
  }
  if (states > 1) curves.states[1] = column_of(rows, states, 1);
  return curves;
}

const RunFigures::Curves& RunFigures::network(const RunResult& run) {
  if (!networks_.contains(run.number)) {
    const std::vector<double> times = drawn_times(run.settings.scenario);
    networks_[run.number] = curves_of(times, results_.trajectory(run, times));
  }
  return networks_[run.number];
}

const RunFigures::Curves& RunFigures::reference(const Scenario& scenario) {
  if (!references_.contains(scenario)) {
    const std::vector<double> times = drawn_times(scenario);
    references_[scenario] = curves_of(times, integrate_reference(model_, scenario, times).states);
  }
  return references_[scenario];
}

std::string RunFigures::title(Penalty penalty) const { return "penalty: " + survey_.penalties.at(penalty).name; }

Plot RunFigures::trajectory_plot(Penalty penalty, const RunSample<max_scenario_runs>& runs, const Variable& variable) {
  const Scenario& scenario = first_run(runs).settings.scenario;
  Plot plot{title(penalty), {.label = "t", .low = scenario.t_start, .high = scenario.t_end}, {.label = variable.name}};
  for (const auto& [rank, run] : runs.at(penalty).items) {
    if (run.state_file.empty()) continue;
    plot.line(network(run).times, network(run).states.at(variable.first_state), verdict_style(run.verdict));
  }
  plot.line(reference(scenario).times, reference(scenario).states.at(variable.first_state), reference_style());
  return plot;
}

void RunFigures::add_trajectories(Page& page) {
  const std::size_t variables = std::min(model_.variables.size(), max_drawn_variables);
  for (const auto& [rank, runs] : survey_.scenarios.items) {
    const std::size_t stored =
        std::ranges::count_if(runs_in(runs), [](const RunResult* run) { return !run->state_file.empty(); });
    if (stored == 0) continue;
    Figure figure{.columns = std::max<std::size_t>(runs.size(), 2),
                  .width = runs.size() > 2 ? 250.0 : 380.0,
                  .height = 170,
                  .share_y_in_rows = runs.size() > 1};
    for (std::size_t k = 0; k < variables; ++k) {
      for (const auto& [penalty, lowest] : runs) {
        Plot& plot = figure.panels.emplace_back(trajectory_plot(penalty, runs, model_.variables[k]));
        if (k > 0 && runs.size() > 1) plot.title.clear();
      }
    }
    const RunResult& first = first_run(runs);
    const Scenario& scenario = first.settings.scenario;
    std::string caption =
        fmt::format("Networks against the reference, from the start {}{}. {}", shortened(point_text(scenario.x0), 80),
                    parameters_text(model_, scenario.parameters), sample_text(stored, survey_.runs()));
    if (variables < model_.variables.size()) {
      caption += fmt::format(" The first {} of {} variables; verdicts use all.", variables, model_.variables.size());
    }
    if (rank.first) caption += fmt::format(" The reference is incomplete: {}.", first.verdict.ending);
    page.figure(model_.name + " trajectories", figure, caption);
  }
}

void RunFigures::add_phase_portrait(Page& page) {
  if (model_.states.size() < 2 || survey_.portrait.empty()) return;
  const std::vector<const RunResult*> runs = runs_in(survey_.portrait);
  std::set<Scenario> scenarios;
  for (const RunResult* run : runs) {
    if (run->verdict.status != Verdict::Status::no_reference) scenarios.insert(run->settings.scenario);
  }
  if (scenarios.size() > max_portrait_references) scenarios.clear();

  Figure figure{.width = survey_.portrait.size() > 2 ? 260.0 : 380.0};
  figure.height = 0.85 * figure.width;
  for (const auto& [penalty, lowest] : survey_.portrait) {
    Plot& plot = figure.panels.emplace_back();
    Mark starts{Mark::Kind::points, {.colour = "#555", .label = "start", .size = 1.1}};
    Counts counts;
    for (const auto& [rank, run] : lowest.items) {
      Style style = verdict_style(run.verdict);
      if (scenarios.empty()) style.size = 1.2;
      plot.line(network(run).states.at(0), network(run).states.at(1), style);
      starts.x.push_back(run.settings.scenario.x0[0]);
      starts.y.push_back(run.settings.scenario.x0[1]);
      counts.add(run.verdict);
    }
    for (const Scenario& scenario : scenarios) {
      plot.line(reference(scenario).states.at(0), reference(scenario).states.at(1), reference_style());
    }
    plot.marks.push_back(starts);
    plot.title = fmt::format("{} ({} of {} succeed)", title(penalty), counts.successes, counts.judged());
  }
  draw_phase_plane(figure.panels, model_, runs[0]->settings.scenario);
  page.figure(
      model_.name + " phase portrait", figure,
      fmt::format("{}{}. {}",
                  has_phase_plane(model_) ? "The networks' paths over the vector field's directions"
                                          : "The networks' paths in the plane of the first two states",
                  parameters_text(model_, survey_.portrait_parameters), sample_text(runs.size(), survey_.runs())));
}

void RunFigures::add_losses(Page& page, const Histories& histories) const {
  std::map<Penalty, Plot> plots;
  std::size_t drawn = 0;
  for (const auto& [rank, runs] : survey_.scenarios.items) {
    for (const RunResult* run : runs_in(runs)) {
      const auto history = histories.find(run->number);
      if (history == histories.end() || history->second.size() < 2) continue;
      Mark curve{Mark::Kind::line, verdict_style(run->verdict)};
      curve.style.size = 0.8;
      curve.style.sets_range = true;
      for (const LossSample& sample : history->second) {
        curve.x.push_back(sample.step);
        curve.y.push_back(sample.total());
      }
      plots[run->settings.penalty].marks.push_back(curve);
      ++drawn;
    }
  }
  Figure figure{.width = plots.size() > 2 ? 250.0 : 380.0, .share_x = true, .share_y = true};
  for (const auto& [penalty, plot] : plots) {
    figure.panels.push_back({title(penalty), {.label = "step", .low = 0}, {.label = "loss", .log = true}, plot.marks});
  }
  page.figure(model_.name + " loss", figure, "The loss, with its penalty. " + sample_text(drawn, survey_.runs()));
}

Figure RunFigures::scatter(const Plot& frame,
                           const std::function<std::pair<double, double>(const RunResult&)>& place) const {
  Figure figure{.width = survey_.penalties.size() > 2 ? 250.0 : 380.0, .share_x = true, .share_y = true};
  for (const auto& [penalty, entry] : survey_.penalties) {
    std::map<std::string, Mark, std::greater<>> by_verdict;
    for (const auto& [rank, run] : entry.scattered.items) {
      const auto [x, y] = place(run);
      if (std::isnan(y)) continue;
      Style style = verdict_style(run.verdict);
      style.size = 1.1;
      style.sets_range = true;
      Mark& mark = by_verdict.try_emplace(style.label, Mark{Mark::Kind::points, style}).first->second;
      mark.x.push_back(x);
      mark.y.push_back(y);
    }
    if (by_verdict.empty()) continue;
    Plot& plot = figure.panels.emplace_back(frame);
    plot.title = title(penalty);
    for (const auto& [label, mark] : by_verdict) plot.marks.push_back(mark);
  }
  return figure;
}

std::string RunFigures::scatter_sampling() const {
  const bool sampled = std::ranges::any_of(survey_.penalties, [](const auto& entry) {
    return std::cmp_greater(entry.second.counts.runs, max_scattered_runs);
  });
  return sampled ? fmt::format(" A random sample of at most {} runs for each penalty.", max_scattered_runs) : "";
}

void RunFigures::add_errors(Page& page) const {
  Plot frame{.x = {.label = "final loss", .log = true}, .y = {.label = "worst_error", .log = true}};
  frame.line({DBL_MIN, DBL_MAX}, {success_threshold, success_threshold},
             {.colour = colours::grey, .label = "threshold", .size = 1, .dashed = true, .sets_range = false});
  const auto place = [](const RunResult& run) { return std::pair(run.verdict.loss, run.verdict.worst_error); };
  page.figure(model_.name + " error", scatter(frame, place),
              "Error against final loss, for runs that have both above zero. A small loss does not prove a run right." +
                  scatter_sampling());
}

void RunFigures::add_starts(Page& page) const {
  constexpr std::size_t least_starts = 13;
  if (model_.states.size() < 2) return;
  const auto place = [](const RunResult& run) {
    return std::pair(run.settings.scenario.x0[0], run.settings.scenario.x0[1]);
  };
  std::set<std::pair<double, double>> starts;
  for (const auto& [rank, run] : survey_.penalties.begin()->second.scattered.items) starts.insert(place(run));
  if (starts.size() < least_starts) return;
  Figure figure = scatter({.x = {start_key(model_.states[0])}, .y = {start_key(model_.states[1])}}, place);
  figure.height = 0.85 * figure.width;
  page.figure(model_.name + " starts", figure, "Each run's verdict at its start." + scatter_sampling());
}

}  // namespace pinnfleet::report
