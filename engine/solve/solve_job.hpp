// A sweep of starts, parameters, spans and seeds, solved into a folder that SolutionFolder reads.
#pragma once

#include "engine/job.hpp"
#include "engine/solve/solve.hpp"

namespace pinnfleet {

// The options of Settings that `solve` reads, besides parameters and single initial values.
constexpr std::array<std::string_view, 5> solve_options = {"x0", "t_start", "t_end", "seed", "seeds"};

// The runs of a sweep, with one seed unless it gives more. Throws an InputError for a setting that only `train` has.
Study solve_study(Sweep sweep);

// Those from run `first` on, for solve_batch.
std::vector<SolveTask> solve_tasks(const Study& study, std::int64_t first, std::int64_t count);

// As run_job. A run that misses the tolerance is a result.
JobEnd run_solve_job(const Study& study, double tolerance, const JobOptions& options,
                     const std::function<std::unique_ptr<Backend>()>& open_backend);

}  // namespace pinnfleet
