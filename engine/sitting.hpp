// One process's stretch of training into a folder, from a checkpoint to the end or the next one.
#pragma once

#include "engine/checkpoint.hpp"
#include "engine/job.hpp"

namespace pinnfleet {

// Opens the backend, and checks one that is not the CPU's against it.
std::unique_ptr<Backend> open_checked(const Plan& plan, const std::function<std::unique_ptr<Backend>()>& open_backend);

// Advances the trainer until it is finished or `options` cancel it. Calls `between` before each round and at the end.
void train_rounds(Trainer& trainer, const Backend& backend, const JobOptions& options, JobTally& tally,
                  const std::function<void()>& between);

// Trains the runs that are neither done nor marked in `others`, and saves. Returns whether none is left, and adds the
// work to `start.tally`.
bool train_sitting(const Plan& plan, const JobOptions& options, const Backend& backend, Checkpoint& start,
                   const std::vector<bool>& others);

// Marks the runs of other shards.
std::vector<bool> foreign_runs(const Study& study);

}  // namespace pinnfleet
