// Figures of single runs, coloured by their verdicts.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "drivers/report/page.hpp"
#include "drivers/report/survey.hpp"

namespace pinnfleet::report {

using Histories = std::map<std::int64_t, std::vector<LossSample>>;

// For one model, which has at least one run.
class RunFigures {
 public:
  RunFigures(const Results& results, const Model& model, const ModelSurvey& survey)
      : results_(results), model_(model), survey_(survey) {}

  void add_trajectories(Page& page);
  void add_phase_portrait(Page& page);
  void add_losses(Page& page, const Histories& histories) const;
  void add_errors(Page& page) const;
  void add_starts(Page& page) const;

 private:
  // Of the first few states only.
  struct Curves {
    std::vector<double> times;
    std::map<std::size_t, std::vector<double>> states;
  };

  [[nodiscard]] Curves curves_of(std::vector<double> times, std::span<const double> rows) const;
  const Curves& network(const RunResult& run);
  const Curves& reference(const Scenario& scenario);
  Plot trajectory_plot(Penalty penalty, const RunSample<max_scenario_runs>& runs, const Variable& variable);
  [[nodiscard]] std::string title(Penalty penalty) const;
  [[nodiscard]] Figure scatter(const Plot& frame,
                               const std::function<std::pair<double, double>(const RunResult&)>& place) const;
  [[nodiscard]] std::string scatter_sampling() const;

  const Results& results_;
  const Model& model_;
  const ModelSurvey& survey_;
  std::map<std::int64_t, Curves> networks_;
  std::map<Scenario, Curves> references_;
};

}  // namespace pinnfleet::report
