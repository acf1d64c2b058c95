// `train`, `study`, `regimes train` and `merge`.
#include <fmt/format.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/job_support.hpp"
#include "drivers/cli/output.hpp"
#include "drivers/cli/regimes_commands.hpp"
#include "drivers/report/job_report.hpp"
#include "engine/regimes/results.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string_view> builtin_studies() {
  return {
#include "builtin_studies.inc"
  };
}

ExitCode run_and_present(v1::Job job, const JobArguments& arguments, const CommonArguments& common,
                         std::string_view doing = "training") {
  if (const std::optional<ExitCode> end = watch_job(job, arguments, common, doing)) return *end;
  if (regimes::RegimeFolder::is_one(job.folder())) return present_regimes(job.folder(), common);

  const Results results(job.folder());
  const Summary summary = summarise(results);
  (common.json ? print_summary_json : print_summary)(results, summary);
  if (const Shard& shard = results.study().shard(); !shard.is_whole()) {
    std::fflush(stdout);
    fmt::print(stderr, "note: this is shard {}; `pinnfleet merge` joins the shards and draws the report\n",
               shard.text());
    return exit_finished;
  }
  try_report(job.folder(), [&] { report::job_report(results, summary).write(job.folder()); });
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
  const auto model = v1::Model::load(arguments.source);
  return run_and_present(v1::Job::train(model, arguments.options(common)), arguments, common);
}

ExitCode regimes_train_command(const JobArguments& arguments, const CommonArguments& common) {
  catch_signals();
  const auto model = v1::Model::load(arguments.source);
  return run_and_present(v1::Job::regimes(model, arguments.options(common)), arguments, common);
}

ExitCode study_command(const JobArguments& arguments, const CommonArguments& common) {
  catch_signals();
  const std::string& source = arguments.source;
  const v1::Options options = arguments.options(common);
  const auto builtins = builtin_studies();
  if (builtins.contains(source)) {
    return run_and_present(v1::Job::study_text(builtins.at(source), source, options), arguments, common);
  }
  if (!fs::exists(source) && !fs::path(source).has_extension() && !builtins.empty()) {
    throw InputError(unknown_name_message("study", source, builtin_study_names()));
  }
  return run_and_present(v1::Job::study(source, options), arguments, common);
}

ExitCode merge_command(const std::vector<std::string>& shards, const JobArguments& arguments,
                       const CommonArguments& common) {
  catch_signals();
  return run_and_present(v1::Job::merge({shards.begin(), shards.end()}, arguments.options(common)), arguments, common,
                         "merging");
}

}  // namespace pinnfleet::cli
