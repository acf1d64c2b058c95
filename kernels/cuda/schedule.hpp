// Compaction and statistics over a fleet's records, on the device. These are the only calls of Thrust and CUB.
#pragma once

#include <cstdint>

#include "kernels/cuda/runtime.hpp"
#include "kernels/task.hpp"

namespace pinnfleet::cuda {

// Writes the slots whose runs are training to `queue`, in falling order of RunRecord::priority. Returns their number.
int queue_training_runs(const Stream& stream, const RunRecord* records, int slots, int points, bool draining,
                        int* queue);

// Writes those of the queue's slots whose runs have ended to `ended`. Returns their number.
int list_ended_runs(const Stream& stream, const RunRecord* records, const int* queue, int count, int* ended);

// The sum of all slots' step numbers.
std::int64_t total_steps(const Stream& stream, const RunRecord* records, int slots);

}  // namespace pinnfleet::cuda
