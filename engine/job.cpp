#include "engine/job.hpp"

#include <algorithm>
#include <atomic>

#include "engine/checkpoint.hpp"
#include "engine/config.hpp"
#include "engine/device_check.hpp"
#include "engine/result_writer.hpp"
#include "engine/stopwatch.hpp"
#include "kernels/cpu/backend.hpp"

namespace pinnfleet {
namespace {

JobEnd train(const Plan& plan, const JobOptions& options, const Backend& backend, Checkpoint start) {
  JobTally& tally = start.tally;
  ResultWriter writer(plan, options.folder);
  std::atomic<std::int64_t> runs_done = std::count(start.done.begin(), start.done.end(), true);
  const auto store = [&](const NumberedRun& entry, const Verdict& verdict) {
    writer.add(entry, verdict);
    ++runs_done;
  };
  Trainer trainer(plan, backend, options.threads, store, std::move(start.done), std::move(start.in_flight));

  Stopwatch unsaved;
  const auto save = [&] {
    writer.sync();
    write_checkpoint(options.folder / file_names::checkpoint, plan, tally, trainer);
    unsaved = {};
  };
  Budget budget;
  budget.seconds = std::min(budget.seconds, options.checkpoint_seconds);
  while (true) {
    options.on_progress({runs_done, plan.study().runs(), tally.record.steps() + tally.skipped_steps, plan.steps()});
    if (trainer.finished() || options.cancelled()) break;
    if (unsaved.seconds() >= options.checkpoint_seconds) save();
    const Round round = trainer.advance(budget);
    if (round.seconds > 0) tally.record.add(backend.info(), round.steps, round.seconds);
    tally.skipped_steps += round.skipped_steps;
  }
  save();
  if (!trainer.finished() || !writer.finish(options.cancelled)) return JobEnd::cancelled;
  write_atomically(options.folder / file_names::record, tally.record.to_json());
  return JobEnd::finished;
}

}  // namespace

JobEnd run_job(const Plan& plan, const JobOptions& options,
               const std::function<std::unique_ptr<Backend>()>& open_backend) {
  const JobFolder folder(options.folder, config_text(plan.study(), plan.inputs()), plan.inputs(), options.existing);
  std::unique_ptr<Backend> backend;
  const auto prepare = [&] {
    backend = open_backend();
    if (backend->info().kind != "cpu") check_device(plan, *backend, *cpu::make_backend(1));
  };
  const auto work = [&](bool resumed) {
    Checkpoint start = resumed ? read_checkpoint(folder.path() / file_names::checkpoint, plan) : Checkpoint();
    return train(plan, options, *backend, std::move(start)) == JobEnd::finished;
  };
  return folder.run(prepare, work) ? JobEnd::finished : JobEnd::cancelled;
}

}  // namespace pinnfleet
