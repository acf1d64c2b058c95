// A job that several processes train into one folder. They exchange a few counts, and all else goes through files.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "engine/job.hpp"

namespace pinnfleet {

// Replaces each number by its sum over all ranks, as MPI_Allreduce does. It is called on the caller's thread.
using RankSum = std::function<void(std::span<std::int64_t>)>;

// As run_job, on every rank at once, and with the same end on each: one that is cancelled or fails stops the others.
// The runs that are left are dealt out afresh, so the number of ranks may change from one sitting to the next.
JobEnd run_job_on_ranks(const Plan& plan, const JobOptions& options,
                        const std::function<std::unique_ptr<Backend>()>& open_backend, int rank, int ranks,
                        const RankSum& sum);

// Calls `action` on every rank. If it throws on one, this throws on all.
void on_all_ranks(const std::function<void()>& action, const RankSum& sum);

// Rank 0's text, on every rank.
std::string text_of_first_rank(std::string text, int rank, const RankSum& sum);

}  // namespace pinnfleet
