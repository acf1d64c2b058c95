// What the commands that train into a folder share: its name, signals, and the display of progress.
#pragma once

#include <functional>

#include "drivers/cli/commands.hpp"
#include "engine/job.hpp"

namespace pinnfleet::cli {

// From here on, SIGINT and SIGTERM end the program with exit_stopped: at once, unless there is training to save first.
void catch_signals();

JobOptions job_options(const JobArguments& arguments, const CommonArguments& common);

// Calls `job` with options that show its progress and cancel it on a signal. If it is cancelled, says how to go on.
JobEnd watch_job(JobOptions options, const std::function<JobEnd(const JobOptions&)>& job);

}  // namespace pinnfleet::cli
