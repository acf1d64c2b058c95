// The shards of a study, joined into the folder that one process would have left.
#pragma once

#include <filesystem>
#include <span>

#include "engine/job.hpp"

namespace pinnfleet {

// Throws an InputError, before it writes anything, if a shard is missing, repeated, unfinished or of another study.
// The shards stay as they are. A cancelled merge starts again.
JobEnd merge_shards(std::span<const std::filesystem::path> shards, const JobOptions& options);

}  // namespace pinnfleet
