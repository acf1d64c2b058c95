// `train` and `study`: a study of one sweep, and of those that a file lists.
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/output.hpp"
#include "drivers/cli/progress.hpp"
#include "drivers/report/job_report.hpp"
#include "engine/estimate.hpp"
#include "engine/study_file.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string_view> builtin_studies() {
  return {
#include "builtin_studies.inc"
  };
}

// A signal ends the program at once, unless there is training to save first.
enum class Phase { nothing_to_save, training, stop_requested };
std::atomic<Phase> phase = Phase::nothing_to_save;

void on_signal(int /*signal*/) {
  if (phase.exchange(Phase::stop_requested) == Phase::nothing_to_save) _exit(exit_stopped);
}

void catch_signals() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
}

// The random part keeps apart jobs that start in the same second.
fs::path new_folder(const std::string& source) {
  return fmt::format("runs/{}-{:%Y%m%d-%H%M%S}-{:04x}", fs::path(source).stem().string(),
                     fmt::localtime(std::time(nullptr)), std::random_device()() & 0xffffU);
}

void dry_run(const Plan& plan, const CommonArguments& common) {
  const std::unique_ptr<Backend> backend = common.open_backend();
  const double seconds = estimate_seconds(plan, *backend, common.threads);
  if (common.json) return print_estimate_json(plan.study(), plan.steps(), seconds, backend->info());
  fmt::print("{}, {} in all.\nEstimated time on {}: {}, from a trial of the first steps.\n",
             count_text(plan.study().runs(), "run"), count_text(plan.steps(), "step"), device_text(backend->info()),
             duration_text(seconds));
}

JobEnd train(const Plan& plan, JobOptions options, const CommonArguments& common) {
  ProgressDisplay display;
  options.on_progress = [&](const JobProgress& progress) {
    if (Phase before = Phase::nothing_to_save; phase.compare_exchange_strong(before, Phase::training)) {
      fmt::print(stderr, "training {} into {}\n", count_text(progress.runs, "run"), options.folder.string());
    }
    display.show(progress);
  };
  options.cancelled = [] { return phase == Phase::stop_requested; };
  return run_job(plan, options, [&] { return common.open_backend(); });
}

ExitCode run_draft(StudyDraft draft, const JobArguments& arguments, const CommonArguments& common) {
  JobOptions options;
  options.folder = arguments.out ? fs::path(*arguments.out) : new_folder(arguments.source);
  if (arguments.resume) options.existing = Existing::resume;
  if (arguments.overwrite) options.existing = Existing::overwrite;
  options.threads = common.threads;
  options.checkpoint_seconds =
      with_place("--checkpoint-seconds", [&] { return parse_positive(arguments.checkpoint_seconds); });

  for (Sweep& sweep : draft.sweeps) sweep.override_with(arguments.settings.axes(*sweep.model));
  const Plan plan(Study(std::move(draft)), common.threads);
  for (const std::string& notice : plan.study().notices()) fmt::print(stderr, "note: {}\n", notice);
  if (arguments.dry_run) {
    dry_run(plan, common);
    return exit_finished;
  }
  if (train(plan, options, common) == JobEnd::cancelled) {
    fmt::print(stderr, "stopped and saved; to continue, repeat the command with --out {} --resume\n",
               options.folder.string());
    return exit_stopped;
  }
  phase = Phase::nothing_to_save;

  const Results results(options.folder);
  const Summary summary = summarise(results);
  (common.json ? print_summary_json : print_summary)(results, summary);
  try_report(options.folder, [&] { report::job_report(results, summary).write(options.folder); });
  return exit_finished;
}

}  // namespace

std::vector<std::string> builtin_study_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : builtin_studies()) names.push_back(name);
  return names;
}

ExitCode train_command(const JobArguments& arguments, const CommonArguments& common) {
  catch_signals();
  StudyDraft draft;
  draft.sweeps.push_back({std::make_shared<const Model>(load_model(arguments.source)), {}});
  return run_draft(std::move(draft), arguments, common);
}

ExitCode study_command(const JobArguments& arguments, const CommonArguments& common) {
  catch_signals();
  const std::string& source = arguments.source;
  const auto builtins = builtin_studies();
  if (builtins.contains(source)) return run_draft(parse_study(builtins.at(source), source, {}), arguments, common);
  if (!fs::exists(source) && !fs::path(source).has_extension() && !builtins.empty()) {
    throw InputError(unknown_name_message("study", source, builtin_study_names()));
  }
  return run_draft(read_study(source), arguments, common);
}

}  // namespace pinnfleet::cli
