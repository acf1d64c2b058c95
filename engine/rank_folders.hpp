// While several processes train a job, each writes only to a folder of its own within the job's. These hold what has
// happened since the job's own checkpoint, until they are gathered into it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "engine/checkpoint.hpp"

namespace pinnfleet {

// `base` is the job's checkpoint, from which the rank starts.
std::filesystem::path rank_folder(const std::filesystem::path& job, const Checkpoint& base, int rank);

// The job's checkpoint, once the work of any ranks has been moved into it; empty if that was cancelled. The caller
// holds the job's lock. A crash at any point loses nothing.
std::optional<Checkpoint> gather_ranks(const Plan& plan, const std::filesystem::path& job,
                                       const std::function<bool()>& cancelled);

}  // namespace pinnfleet
