// Whether mpirun or srun started this process as one of several ranks.
#pragma once

#include "pinnfleet/job.hpp"

namespace pinnfleet::cli {

// A single rank, without touching MPI, unless the environment shows a launcher with several.
v1::Ranks join_launched_ranks();

}  // namespace pinnfleet::cli
