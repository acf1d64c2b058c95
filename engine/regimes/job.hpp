// The runs of `regimes train`, trained into a folder with checkpoints.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/job.hpp"
#include "engine/regimes/experiment.hpp"

namespace pinnfleet::regimes {

class RegimeJob {
 public:
  // Reads the user's data, if any. `recorded` is what a config.toml says of that file. Throws InputError.
  RegimeJob(const RegimeDraft& draft, const InputHashes& recorded);

  [[nodiscard]] const RegimeSettings& settings() const { return settings_; }
  [[nodiscard]] std::vector<std::string> notices() const;

  // As run_job does.
  JobEnd run(const JobOptions& options, const std::function<std::unique_ptr<Backend>()>& open_backend) const;

  struct Forecast {
    std::int64_t runs = 0;
    std::int64_t steps = 0;
    double seconds = 0;
  };
  // From a short trial of each method.
  [[nodiscard]] Forecast forecast(const Backend& backend) const;

 private:
  RegimeJob(const RegimeDraft& draft, const InputHashes& recorded, const std::string& text);
  [[nodiscard]] Experiment experiment(const Machine& machine) const;

  RegimeSettings settings_;
  InputHashes inputs_;
  std::optional<Trajectories> given_;
};

}  // namespace pinnfleet::regimes
