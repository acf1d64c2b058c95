// A plan trained into a folder, with checkpoints.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/job_folder.hpp"
#include "engine/plan.hpp"

namespace pinnfleet {

struct JobProgress {
  std::int64_t runs_done;
  std::int64_t runs;
  std::int64_t steps_done;  // with those of earlier sittings, and those that diverged runs were spared
  std::int64_t steps;
};

struct JobOptions {
  std::filesystem::path folder;
  Existing existing = Existing::refuse;
  int threads = 1;
  double checkpoint_seconds = 30;
  // Both are called on the caller's thread, about four times a second; the first also before the first step.
  std::function<void(const JobProgress&)> on_progress = [](const JobProgress&) {};
  std::function<bool()> cancelled = [] { return false; };
};

// A cancelled job has been saved, and can be resumed.
enum class JobEnd { finished, cancelled };

// Calls `open_backend` only if there is something to train. A backend other than the CPU's is checked against it first.
// An InputError means that the folder was left as it was.
JobEnd run_job(const Plan& plan, const JobOptions& options,
               const std::function<std::unique_ptr<Backend>()>& open_backend);

JobFolder plan_folder(const Plan& plan, const JobOptions& options);

}  // namespace pinnfleet
