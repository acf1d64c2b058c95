#include "engine/job.hpp"

#include "engine/config.hpp"
#include "engine/rank_folders.hpp"
#include "engine/result_writer.hpp"
#include "engine/sitting.hpp"

namespace pinnfleet {

JobEnd run_job(const Plan& plan, const JobOptions& options,
               const std::function<std::unique_ptr<Backend>()>& open_backend) {
  std::unique_ptr<Backend> backend;
  const auto work = [&](bool resumed) {
    std::optional<Checkpoint> start = resumed ? gather_ranks(plan, options.folder, options.cancelled) : Checkpoint();
    return start && train_sitting(plan, options, *backend, *start, foreign_runs(plan.study())) &&
           ResultWriter(plan, options.folder).finish(start->tally.record, options.cancelled);
  };
  const auto prepare = [&] { backend = open_checked(plan, open_backend); };
  return plan_folder(plan, options).run(prepare, work) ? JobEnd::finished : JobEnd::cancelled;
}

JobFolder plan_folder(const Plan& plan, const JobOptions& options) {
  return {options.folder, config_text(plan.study(), plan.inputs()), plan.inputs(), options.existing};
}

}  // namespace pinnfleet
