// From the outcomes of a job's runs to runs.csv, history.csv and regimes.json.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/regimes/results.hpp"

namespace pinnfleet::regimes {

// The runs' weights must be in the folder already.
void write_result_files(const std::filesystem::path& folder, const RegimeSettings& settings,
                        const Experiment& experiment, const Machine& machine,
                        const std::function<RunOutcome(int run)>& outcome_of);

// One finished run, ready to be surveyed on `data`.
struct StoredRun {
  StoredRun(const std::filesystem::path& folder, const RegimeSettings& settings, const Frame& frame, int run,
            const Machine& machine, const Dataset& data);
  [[nodiscard]] std::vector<double> survey(Survey::Kind kind, int first, int count) const;

  Recipe recipe;
  RegimeRun weights;
  std::unique_ptr<Learner> learner;
};

}  // namespace pinnfleet::regimes
