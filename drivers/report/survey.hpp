// What a job's report needs of its runs, gathered in one pass and in bounded memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/summary.hpp"

namespace pinnfleet::report {

constexpr std::size_t max_drawn_models = 8;
constexpr std::size_t max_drawn_sweeps = 6;  // this and the following are for each model
constexpr std::size_t max_scenarios = 3;
constexpr std::size_t max_listed_failures = 200;
constexpr std::size_t max_scenario_runs = 10;  // this and the following are for each penalty too
constexpr std::size_t max_portrait_runs = 50;
constexpr std::size_t max_scattered_runs = 1000;

// Of all the items offered, those of the lowest ranks.
template <class Rank, class Item, std::size_t limit>
struct Lowest {
  std::map<Rank, Item> items;

  [[nodiscard]] bool admits(const Rank& rank) const { return items.size() < limit || rank <= items.rbegin()->first; }
  // Needs a rank that it admits. Arguments for a rank that is there already are ignored.
  template <class... Arguments>
  Item& at(const Rank& rank, const Arguments&... arguments) {
    Item& item = items.try_emplace(rank, arguments...).first->second;
    if (items.size() > limit) items.erase(std::prev(items.end()));
    return item;
  }
  void offer(const Rank& rank, const Item& item) {
    if (admits(rank)) at(rank, item);
  }
};

// No sample is ranked by how well its runs did. This rank is a seed, a hash of the scenario and a run's number.
using RunRank = std::tuple<std::int64_t, std::string, std::int64_t>;
template <std::size_t limit>
using RunSample = std::map<Penalty, Lowest<RunRank, RunResult, limit>>;

template <std::size_t limit>
std::vector<const RunResult*> runs_in(const RunSample<limit>& sample) {
  std::vector<const RunResult*> runs;
  for (const auto& [penalty, lowest] : sample) {
    for (const auto& [rank, run] : lowest.items) runs.push_back(&run);
  }
  return runs;
}

// A setting that a sweep varies, or several that vary together.
struct Factor {
  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> levels;  // a value for each key, in the order of the runs
};

struct SweepSurvey {
  std::size_t number = 0;
  bool whole_job = false;
  std::vector<Factor> factors;      // the penalty and the seed aside; those with most levels first
  std::vector<std::string> pooled;  // keys with too many values to be factors
  // By penalty and levels of the first two factors.
  std::map<Penalty, std::map<std::pair<std::size_t, std::size_t>, Counts>> grid;
  // By factor, penalty and level.
  std::vector<std::map<Penalty, std::map<std::size_t, Counts>>> margins;
};

struct PenaltySurvey {
  std::string name;
  Counts counts;
  Lowest<std::string, RunResult, max_scattered_runs> scattered;
};

struct ModelSurvey {
  std::map<Penalty, PenaltySurvey> penalties;
  std::vector<SweepSurvey> sweeps;  // those that have a factor
  std::size_t omitted_sweeps = 0;
  // Those with a reference come first.
  Lowest<std::pair<bool, std::string>, RunSample<max_scenario_runs>, max_scenarios> scenarios;
  // Runs with a stored network and these parameters, which give one vector field.
  std::vector<double> portrait_parameters;
  RunSample<max_portrait_runs> portrait;
  std::vector<RunResult> failures;  // the first runs that are no success

  [[nodiscard]] std::int64_t runs() const;
};

// For each of the first max_drawn_models of the study's models.
std::vector<ModelSurvey> survey(const Results& results);

}  // namespace pinnfleet::report
