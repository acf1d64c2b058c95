#include "drivers/report/success.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "drivers/report/markup.hpp"
#include "drivers/report/ruler.hpp"
#include "engine/text.hpp"

namespace pinnfleet::report {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t max_unfolded_rows = 16;
constexpr double percent = 100;

void add_counts(Counts& sum, const Counts& more) {
  for (const auto member :
       {&Counts::runs, &Counts::successes, &Counts::paper_successes, &Counts::diverged, &Counts::no_reference}) {
    sum.*member += more.*member;
  }
}

double success_rate(const Counts& counts) { return double(counts.successes) / double(counts.judged()); }

// Only all or none is rounded to 100% or 0%.
std::string percent_text(double share) {
  const double whole = std::round(percent * share);
  if (share > 0 && whole == 0) return "<1%";
  return share < 1 && whole == percent ? ">99%" : fmt::format("{}%", whole);
}

Texts rate_cells(Texts row, const Counts& counts) {
  const Interval interval = wilson_interval(counts.successes, counts.judged());
  const bool judged = counts.judged() > 0;
  row.insert(
      row.end(),
      {fmt::format("{}/{}", counts.successes, counts.judged()), judged ? percent_text(success_rate(counts)) : "–",
       judged ? fmt::format("{}–{}%", std::floor(percent * interval.low), std::ceil(percent * interval.high)) : "–",
       fmt::format("{}/{}", counts.paper_successes, counts.judged()), std::to_string(counts.no_reference)});
  return row;
}

Table rate_table(const Texts& keys, const std::vector<SummaryGroup>& groups, bool with_errors) {
  Table table{{}};
  std::ranges::transform(keys, std::back_inserter(table.header), column_name);
  table.header.insert(table.header.end(), {"success", "rate", "95% interval", "paper_success", "no reference"});
  for (const SummaryGroup& group : groups) table.rows.push_back(rate_cells(group.values, group.counts));
  if (std::ranges::all_of(groups, [](const SummaryGroup& group) { return group.counts.no_reference == 0; })) {
    table.header.pop_back();
    for (Texts& row : table.rows) row.pop_back();
  }
  if (!with_errors) return table;
  table.header.emplace_back("median error");
  for (std::size_t i = 0; i < groups.size(); ++i) table.rows[i].push_back(rounded(groups[i].median_error));
  return table;
}

// The penalty is each group's last value.
std::vector<SummaryGroup> by_penalty(const std::vector<SummaryGroup>& groups) {
  std::vector<SummaryGroup> totals;
  for (const SummaryGroup& group : groups) {
    const Texts penalty = {group.values.back()};
    const auto known = std::ranges::find(totals, penalty, &SummaryGroup::values);
    SummaryGroup& total = known == totals.end() ? totals.emplace_back() : *known;
    total.values = penalty;
    add_counts(total.counts, group.counts);
    for (const auto& [ending, count] : group.endings) total.endings[ending] += count;
  }
  return totals;
}

Table ending_table(const std::vector<SummaryGroup>& penalties) {
  Table table{{"penalty", "failed runs", "where they ended"}};
  for (const SummaryGroup& penalty : penalties) {
    std::multimap<std::int64_t, std::string, std::greater<>> by_count;
    for (const auto& [ending, count] : penalty.endings) by_count.emplace(count, ending);
    constexpr std::size_t max_endings = 6;
    std::size_t listed = 0;
    std::int64_t others = 0;
    for (const auto& [count, ending] : by_count) {
      if (listed++ < max_endings) {
        table.rows.push_back({penalty.values[0], std::to_string(count), ending});
      } else {
        others += count;
      }
    }
    if (others > 0) table.rows.push_back({penalty.values[0], std::to_string(others), "elsewhere"});
  }
  return table;
}

// A factor's levels along an axis.
struct LevelAxis {
  Scale scale;
  std::vector<double> places;  // for each level

  LevelAxis(const Model& model, const Factor& factor, bool named) : places(factor.levels.size()) {
    Texts keys = factor.keys;
    if (keys == Texts{"x0"}) {
      keys = model.states;
      std::ranges::transform(keys, keys.begin(), start_key);
    }
    scale.label = keys_text(keys);
    Texts names;
    std::vector<double> numbers;
    for (const Texts& level : factor.levels) {
      const std::string text = fmt::format("{}", fmt::join(level, ","));
      const std::vector<double> values = numbers_in(text);
      names.push_back(values.empty() ? text : fmt::format("{:.6g}", fmt::join(values, ", ")));
      if (values.size() == 1) numbers.push_back(values[0]);
    }
    const bool numeric = numbers.size() == places.size();
    if (numeric && !named) {
      constexpr double log_ratio = 100;
      Extent extent;
      extent.add(numbers);
      scale.log = extent.low > 0 && extent.high >= log_ratio * extent.low;
      places = numbers;
      return;
    }
    std::vector<std::size_t> order(places.size());
    std::iota(order.begin(), order.end(), 0);
    if (numeric) std::ranges::sort(order, {}, [&](std::size_t level) { return numbers[level]; });
    for (const std::size_t level : order) {
      places[level] = double(scale.names.size());
      scale.names.push_back(names[level]);
    }
  }

  // How long the axis must be for all its names to stand side by side.
  [[nodiscard]] double width(double least_each) const {
    for (const std::string& name : scale.names) least_each = std::max(least_each, text_width(name, 13) + 4);
    return least_each * double(scale.names.size());
  }

  // Empty unless every piece is a number.
  static std::vector<double> numbers_in(const std::string& text) {
    try {
      return parse_finite_list(text);
    } catch (const InputError&) {
      return {};
    }
  }
};

std::string scope_text(const SweepSurvey& sweep, std::size_t first_shown, std::size_t shown) {
  Texts keys = sweep.pooled;
  for (std::size_t k = 0; k < sweep.factors.size(); ++k) {
    if (k < first_shown || k >= first_shown + shown) std::ranges::copy(sweep.factors[k].keys, std::back_inserter(keys));
  }
  return (sweep.whole_job ? "" : fmt::format(", in sweep {}", sweep.number + 1)) +
         (keys.empty() ? "" : ", pooled over " + keys_text(keys));
}

void add_heat_maps(Page& page, const Model& model, const ModelSurvey& survey, const SweepSurvey& sweep) {
  const std::array axes = {LevelAxis(model, sweep.factors[0], true), LevelAxis(model, sweep.factors[1], true)};
  // Long names read better one above another, and time runs to the right.
  const bool turned = sweep.factors[0].keys[0] != "t_end" &&
                      (sweep.factors[1].keys[0] == "t_end" || axes[0].width(0) > axes[1].width(0));
  const LevelAxis& x = axes[turned ? 1 : 0];
  const LevelAxis& y = axes[turned ? 0 : 1];
  const bool three = sweep.grid.size() == 3;
  Figure figure{.columns = three ? 3U : 2U,
                .width = std::clamp(x.width(48), 200.0, three ? 240.0 : 380.0),
                .height = std::clamp(28 * double(y.places.size()), 130.0, 260.0),
                .ramp_label = "success"};
  for (const auto& [penalty, grid] : sweep.grid) {
    Mark cells{Mark::Kind::cells};
    for (const auto& [levels, counts] : grid) {
      cells.x.push_back(x.places[turned ? levels.second : levels.first]);
      cells.y.push_back(y.places[turned ? levels.first : levels.second]);
      cells.v.push_back(success_rate(counts));
      cells.texts.push_back(fmt::format("{}/{}", counts.successes, counts.judged()));
    }
    figure.panels.push_back({"penalty: " + survey.penalties.at(penalty).name, x.scale, y.scale, {cells}});
  }
  page.figure(model.name + " success map", figure,
              fmt::format("Successes of the runs that could be judged{}.", scope_text(sweep, 0, 2)));
}

void add_rate_curves(Page& page, const Model& model, const ModelSurvey& survey, const SweepSurvey& sweep,
                     std::size_t factor) {
  const LevelAxis x(model, sweep.factors[factor], false);
  const auto& penalties = sweep.margins[factor];
  Plot plot{.x = x.scale, .y = {.label = "success (%)", .low = -4, .high = 104}};
  Extent extent;
  extent.add(x.places);
  // Penalties stand a little apart, so that their intervals do not hide each other.
  constexpr double apart = 0.015;
  double shift = -apart * double(penalties.size() - 1) / 2;
  for (const auto& [penalty, levels] : penalties) {
    std::map<double, Counts> ordered;
    for (const auto& [level, counts] : levels) ordered[x.places[level]] = counts;
    std::vector<double> places;
    std::vector<double> rates;
    std::vector<double> lows;
    std::vector<double> highs;
    for (const auto& [place, counts] : ordered) {
      const Interval interval = wilson_interval(counts.successes, counts.judged());
      places.push_back(x.scale.log ? place * std::pow(extent.high / extent.low, shift)
                                   : place + shift * (extent.high - extent.low));
      rates.push_back(percent * success_rate(counts));
      lows.push_back(percent * interval.low);
      highs.push_back(percent * interval.high);
    }
    shift += apart;
    const std::string colour = penalty == Penalty::none ? colours::ink : colours::series(std::size_t(penalty) - 1);
    if (x.scale.names.empty()) plot.line(places, rates, {.colour = colour, .size = 1, .opacity = 0.6});
    plot.intervals(places, lows, highs, {.colour = colour});
    plot.points(places, rates, {.colour = colour, .label = "penalty: " + survey.penalties.at(penalty).name});
  }
  page.figure(fmt::format("{} success by {}", model.name, x.scale.label),
              {.panels = {plot}, .width = std::clamp(x.width(0), 400.0, 900.0)},
              fmt::format("Success with 95% Wilson intervals{}.", scope_text(sweep, factor, 1)));
}

}  // namespace

Interval wilson_interval(std::int64_t successes, std::int64_t trials) {
  if (trials == 0) return {NAN, NAN};
  constexpr double z = 1.959963984540054;
  const auto n = double(trials);
  const auto k = double(successes);
  const double centre = (k + z * z / 2) / (n + z * z);
  const double half = z * std::sqrt(k * (n - k) / n + z * z / 4) / (n + z * z);
  return {successes == 0 ? 0 : centre - half, successes == trials ? 1 : centre + half};
}

std::string keys_text(std::span<const std::string> keys) {
  Texts names;
  std::ranges::transform(keys, std::back_inserter(names), column_name);
  return shortened(fmt::format("{}", fmt::join(names, ", ")), 200);
}

void add_success_tables(Page& page, const ModelSummary& summary) {
  const std::vector<SummaryGroup> penalties = by_penalty(summary.groups);
  const auto add_groups = [&] {
    if (!summary.pooled.empty()) page.paragraph(fmt::format("Each row is pooled over {}.", keys_text(summary.pooled)));
    page.table(rate_table(summary.keys, summary.groups, true));
  };
  if (summary.groups.size() <= max_unfolded_rows) {
    add_groups();
  } else {
    page.table(rate_table({"penalty"}, penalties, false));
    page.folded("Success by " + keys_text(summary.keys), add_groups);
  }
  if (const Table endings = ending_table(penalties); !endings.rows.empty()) page.table(endings);
}

void add_success_figures(Page& page, const Model& model, const ModelSurvey& survey) {
  for (const SweepSurvey& sweep : survey.sweeps) {
    if (sweep.margins[0].empty()) continue;  // a shard may hold none of a sweep's runs
    const std::size_t mapped = sweep.grid.empty() ? 0 : 2;
    if (mapped > 0) add_heat_maps(page, model, survey, sweep);
    for (std::size_t k = mapped; k < sweep.factors.size(); ++k) add_rate_curves(page, model, survey, sweep, k);
  }
  if (survey.omitted_sweeps > 0) {
    page.paragraph(fmt::format("Only the first {} sweeps of this model are drawn; the tables count all {}.",
                               max_drawn_sweeps, max_drawn_sweeps + survey.omitted_sweeps));
  }
}

}  // namespace pinnfleet::report
