// All runs of a plan in host memory, for callers who advance them step by step.
#pragma once

#include <optional>

#include "engine/checkpoint.hpp"
#include "engine/job.hpp"

namespace pinnfleet {

class ResidentFleet {
 public:
  // New runs, or those in a folder of this plan. `plan` must outlive the fleet. Throws InputError.
  ResidentFleet(const Plan& plan, std::unique_ptr<Backend> backend, int threads,
                const std::optional<std::filesystem::path>& saved);

  [[nodiscard]] const Run& run(std::int64_t number) const;
  // Of the weights as they stand.
  [[nodiscard]] Verdict verdict(std::int64_t number) const;
  [[nodiscard]] bool finished() const;

  // These use the callbacks of `options`, and return false if they were cancelled.
  bool advance(int steps, const JobOptions& options);
  bool finish(const JobOptions& options);
  void save(const JobOptions& options) const;

 private:
  // A device's slots for one of the plan's fleets, and how many steps in them take about a quarter of a second.
  struct Slots {
    std::size_t fleet_index = 0;
    std::unique_ptr<Fleet> fleet;
    int stride = 1;
  };

  void restore(const std::filesystem::path& folder);
  void keep_ended(NumberedRun entry, const Verdict& verdict);
  bool advance_batch(std::span<const std::int64_t> batch, int steps, const JobOptions& options);
  [[nodiscard]] JobProgress progress() const;

  const Plan* plan_;
  std::unique_ptr<Backend> backend_;
  int threads_;
  std::vector<Run> runs_;
  std::vector<std::optional<Verdict>> verdicts_;  // of runs that have ended, where known
  std::int64_t ended_ = 0;
  JobTally tally_;
  Slots slots_;
};

}  // namespace pinnfleet
