#include "engine/sitting.hpp"

#include <algorithm>
#include <atomic>

#include "engine/device_check.hpp"
#include "engine/result_writer.hpp"
#include "engine/stopwatch.hpp"
#include "kernels/cpu/backend.hpp"

namespace pinnfleet {

std::unique_ptr<Backend> open_checked(const Plan& plan, const std::function<std::unique_ptr<Backend>()>& open_backend) {
  std::unique_ptr<Backend> backend = open_backend();
  if (backend->info().kind != "cpu") check_device(plan, *backend, *cpu::make_backend(1));
  return backend;
}

void train_rounds(Trainer& trainer, const Backend& backend, const JobOptions& options, JobTally& tally,
                  const std::function<void()>& between) {
  bool stopping = false;
  const auto cancelled = [&] { return stopping = stopping || options.cancelled(); };
  Budget budget;
  budget.seconds = std::min(budget.seconds, options.checkpoint_seconds);
  for (between(); !trainer.finished() && !cancelled(); between()) {
    const Round round = trainer.advance(budget, cancelled);
    if (round.seconds > 0) tally.record.add(backend.info(), round.steps, round.seconds);
    tally.skipped_steps += round.skipped_steps;
  }
}

bool train_sitting(const Plan& plan, const JobOptions& options, const Backend& backend, Checkpoint& start,
                   const std::vector<bool>& others) {
  JobTally& tally = start.tally;
  ResultWriter writer(plan, options.folder);
  std::atomic<std::int64_t> runs_done = std::count(start.done.begin(), start.done.end(), true);
  const auto store = [&](const NumberedRun& entry, const Verdict& verdict) {
    writer.add(entry, verdict);
    ++runs_done;
  };
  // No run of the others is done here, so this adds their marks, and takes them away again.
  const auto toggled = [&](std::vector<bool> marks) {
    marks.resize(others.size());
    for (std::size_t run = 0; run < marks.size(); ++run) marks[run] = marks[run] != others[run];
    return marks;
  };
  Trainer trainer(plan, backend, options.threads, store, toggled(std::move(start.done)), std::move(start.in_flight));

  Stopwatch unsaved;
  const auto save = [&] {
    writer.sync();
    write_checkpoint(options.folder / file_names::checkpoint, plan, tally, toggled(trainer.done()),
                     [&](const auto& visit) { trainer.for_each_in_flight(visit); });
    unsaved = {};
  };
  train_rounds(trainer, backend, options, tally, [&] {
    if (unsaved.seconds() >= options.checkpoint_seconds) save();
    options.on_progress({runs_done, plan.study().own_runs(), tally.steps_done(), plan.steps()});
  });
  save();
  return trainer.finished();
}

std::vector<bool> foreign_runs(const Study& study) {
  std::vector<bool> marks(study.runs());
  for (std::int64_t run = 0; run < study.runs(); ++run) marks[run] = !study.shard().has(run);
  return marks;
}

}  // namespace pinnfleet
