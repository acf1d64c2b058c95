#include "drivers/cli/launcher.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "drivers/mpi/world.hpp"
#include "engine/text.hpp"

namespace pinnfleet::cli {
namespace {

// Open MPI's mpirun sets the first. MPICH's, Intel's and `srun --mpi=pmi2` set the second. `srun --mpi=pmix` gives its
// size only as Slurm's.
std::int64_t launched_ranks() {
  const bool under_pmix = std::getenv("PMIX_RANK") != nullptr;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", under_pmix ? "SLURM_STEP_NUM_TASKS" : ""}) {
    if (const char* size = std::getenv(name))
      return with_place(name, [&] { return parse_integer(size, 1, INT32_MAX); });
  }
  return 1;
}

}  // namespace

v1::Ranks join_launched_ranks() {
  v1::Ranks ranks;
  const std::int64_t launched = launched_ranks();
  if (launched == 1) return ranks;
  // Open MPI's own plugins need its symbols to be global.
  void* const module = dlopen("libpinnfleet-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "pinnfleet_join_mpi");
  if (entry == nullptr) {
    throw std::runtime_error(
        fmt::format("this is one of {} ranks, but the MPI module, which is built when CMake finds MPI, cannot be "
                    "loaded: {}; --no-mpi runs each rank on its own",
                    launched, dlerror()));
  }
  reinterpret_cast<decltype(&pinnfleet_join_mpi)>(entry)(ranks);
  if (ranks.size != launched) {
    throw std::runtime_error(fmt::format(
        "the launcher started {} ranks, but MPI sees {}; use the launcher of the MPI that pinnfleet was built with",
        launched, ranks.size));
  }
  return ranks;
}

}  // namespace pinnfleet::cli
