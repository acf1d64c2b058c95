#include <fmt/chrono.h>
#include <fmt/format.h>

#include <random>

#include "engine/api/boundary.hpp"
#include "engine/api/job_state.hpp"
#include "engine/ranks.hpp"
#include "engine/text.hpp"

namespace pinnfleet::v1 {
namespace {

// The random part keeps apart jobs that start in the same second.
std::string new_folder(const std::filesystem::path& source) {
  return fmt::format("runs/{}-{:%Y%m%d-%H%M%S}-{:04x}", source.stem().string(), fmt::localtime(std::time(nullptr)),
                     std::random_device()() & 0xffffU);
}

}  // namespace

Job::State::State(GivenOptions& given, const std::string& source)
    : placement(given.take_placement()), names_folder(given.has("out")) {
  options.folder = given.take("out").value_or(new_folder(source));
  options.existing = given.take_existing();
  if (options.existing == Existing::resume && !names_folder) throw InputError("--resume requires --out");
  if (const std::optional<std::string> seconds = given.take("checkpoint_seconds")) {
    options.checkpoint_seconds = with_place("--checkpoint-seconds", [&] { return parse_positive(*seconds); });
  }
}

Job::Job(std::unique_ptr<State> state) : state_(std::move(state)) {}
Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

const std::filesystem::path& Job::folder() const { return state_->options.folder; }

bool Job::run(const Callbacks& callbacks, const Ranks& ranks) {
  State& job = *state_;
  if (ranks.rank < 0 || ranks.rank >= ranks.size || (ranks.size > 1 && !ranks.sum)) {
    throw InputError("a rank lies from 0 to below the size, and several ranks need a sum");
  }
  if (ranks.size > 1) {
    if (!job.spreads) throw InputError("only fleets of `train` are spread over ranks; run this job as one process");
    const std::string first = text_of_first_rank(folder().string(), ranks.rank, ranks.sum);
    if (!job.names_folder) job.options.folder = first;
  }
  if (ranks.rank == 0) {
    for (const std::string& notice : job.notices) callbacks.on_message("note: " + notice);
  }
  JobOptions options = watched_by(job.options, callbacks);
  options.threads = job.placement.threads(ranks);
  // Progress shows that the folder is this job's now, so that another call continues it.
  options.on_progress = [&job, report = options.on_progress](const JobProgress& progress) {
    job.options.existing = Existing::resume;
    report(progress);
  };
  const auto open = [&] { return job.placement.open(callbacks, ranks); };
  return with_public_errors([&] { return job.work(options, open, ranks); }) == JobEnd::finished;
}

Estimate Job::estimate(const Callbacks& callbacks) const {
  if (!state_->estimate) throw InputError("only train, study and regimes have an estimate");
  for (const std::string& notice : state_->notices) callbacks.on_message("note: " + notice);
  return with_public_errors([&] { return state_->estimate([&] { return state_->placement.open(callbacks); }); });
}

}  // namespace pinnfleet::v1
