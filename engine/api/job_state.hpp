// What a public Job holds: where it writes and runs, and its command's work.
#pragma once

#include "engine/api/given_options.hpp"

namespace pinnfleet::v1 {

using BackendOpener = std::function<std::unique_ptr<Backend>()>;

struct Job::State {
  // Takes the options that every job has. A new folder is named after `source`.
  [[gnu::visibility("hidden")]] State(GivenOptions& given, const std::string& source);

  JobOptions options;
  Placement placement;
  std::vector<std::string> notices;

  std::function<JobEnd(const JobOptions&, const BackendOpener&, const Ranks&)> work;
  bool spreads = false;      // whether `work` takes several ranks
  bool names_folder = true;  // or else it is a new one
  std::function<Estimate(const BackendOpener&)> estimate;
};

}  // namespace pinnfleet::v1
