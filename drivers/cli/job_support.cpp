#include "drivers/cli/job_support.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>

#include "drivers/cli/progress.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {
namespace {

namespace fs = std::filesystem;

enum class Phase { nothing_to_save, training, stop_requested };
std::atomic<Phase> phase = Phase::nothing_to_save;

void on_signal(int /*signal*/) {
  if (phase.exchange(Phase::stop_requested) == Phase::nothing_to_save) _exit(exit_stopped);
}

// The random part keeps apart jobs that start in the same second.
fs::path new_folder(const std::string& source) {
  return fmt::format("runs/{}-{:%Y%m%d-%H%M%S}-{:04x}", fs::path(source).stem().string(),
                     fmt::localtime(std::time(nullptr)), std::random_device()() & 0xffffU);
}

}  // namespace

void catch_signals() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
}

JobOptions job_options(const JobArguments& arguments, const CommonArguments& common) {
  JobOptions options;
  options.folder = arguments.out ? fs::path(*arguments.out) : new_folder(arguments.source);
  if (arguments.resume) options.existing = Existing::resume;
  if (arguments.overwrite) options.existing = Existing::overwrite;
  options.threads = common.threads;
  options.checkpoint_seconds =
      with_place("--checkpoint-seconds", [&] { return parse_positive(arguments.checkpoint_seconds); });
  return options;
}

JobEnd watch_job(JobOptions options, const std::function<JobEnd(const JobOptions&)>& job) {
  const JobEnd end = [&] {
    ProgressDisplay display;
    options.on_progress = [&](const JobProgress& progress) {
      if (Phase before = Phase::nothing_to_save; phase.compare_exchange_strong(before, Phase::training)) {
        fmt::print(stderr, "training {} into {}\n", count_text(progress.runs, "run"), options.folder.string());
      }
      display.show(progress);
    };
    options.cancelled = [] { return phase == Phase::stop_requested; };
    return job(options);
  }();
  if (end == JobEnd::cancelled) {
    fmt::print(stderr, "stopped and saved; to continue, repeat the command with --out {} --resume\n",
               options.folder.string());
  }
  phase = Phase::nothing_to_save;
  return end;
}

}  // namespace pinnfleet::cli
