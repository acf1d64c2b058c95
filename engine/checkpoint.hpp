// checkpoint.bin: which runs are done, and the whole state of those in flight.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/job_record.hpp"
#include "engine/trainer.hpp"

namespace pinnfleet {

struct JobTally {
  JobRecord record;
  std::int64_t skipped_steps = 0;
};

struct Checkpoint {
  JobTally tally;
  std::vector<bool> done;
  std::vector<NumberedRun> in_flight;
};

// Replaces the file atomically, and holds one run in memory at a time.
void write_checkpoint(const std::filesystem::path& file, const Plan& plan, const JobTally& tally,
                      const Trainer& trainer);
// Throws an InputError if the file is damaged or has another layout.
Checkpoint read_checkpoint(const std::filesystem::path& file, const Plan& plan);

}  // namespace pinnfleet
