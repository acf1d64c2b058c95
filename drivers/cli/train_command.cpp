// `train` and `study`: a study of one sweep, and of those that a file lists.
#include <fmt/format.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/job_support.hpp"
#include "drivers/cli/output.hpp"
#include "drivers/cli/progress.hpp"
#include "drivers/cli/regimes_commands.hpp"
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

ExitCode run_draft(StudyDraft draft, const JobArguments& arguments, const CommonArguments& common) {
  if (draft.regimes) return run_regime_draft(*draft.regimes, draft.inputs, arguments, common);
  const JobOptions options = job_options(arguments, common);
  for (Sweep& sweep : draft.sweeps) sweep.override_with(arguments.settings.axes(*sweep.model));
  const Plan plan(Study(std::move(draft)), common.threads);
  for (const std::string& notice : plan.study().notices()) fmt::print(stderr, "note: {}\n", notice);
  if (arguments.dry_run) {
    const std::unique_ptr<Backend> backend = common.open_backend();
    const double seconds = estimate_seconds(plan, *backend, common.threads);
    print_estimate(plan.study().runs(), plan.steps(), seconds, backend->info(), common.json);
    return exit_finished;
  }
  const auto job = [&](const JobOptions& watched) {
    return run_job(plan, watched, [&] { return common.open_backend(); });
  };
  if (watch_job(options, job) == JobEnd::cancelled) return exit_stopped;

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
