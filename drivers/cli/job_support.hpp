// What the commands that work into a folder share: signals, ranks, and the display of progress.
#pragma once

#include "drivers/cli/commands.hpp"
#include "pinnfleet/job.hpp"

namespace pinnfleet::cli {

// From here on, SIGINT and SIGTERM end the program with exit_stopped: at once, unless there is training to save first.
void catch_signals();

void print_message(const std::string& text);

// Runs the job, or estimates it, with its progress shown and stopped by a signal. Gives the exit code, unless the
// results are there for this process to present. `doing` is a word like "training".
std::optional<ExitCode> watch_job(v1::Job& job, const JobArguments& arguments, const CommonArguments& common,
                                  std::string_view doing);

}  // namespace pinnfleet::cli
