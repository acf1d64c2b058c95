// A study made ready to train: its fleets, their compiled losses, and where each run's network is stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/state_file.hpp"
#include "engine/study.hpp"
#include "engine/verdict.hpp"

namespace pinnfleet {

constexpr std::int64_t runs_per_state_file = 1000;

// The runs that share a Problem. A job trains its fleets one after another.
struct FleetPlan {
  Loss loss;
  Problem problem;
  std::vector<std::pair<Penalty, std::string>> penalties;  // with their formulas, as Problem::penalised has them
  std::vector<std::int64_t> cells;
  std::vector<std::int64_t> samples;  // the first run with each kind of penalty
  std::int64_t runs = 0;              // those of the study's shard
  std::int64_t steps = 0;             // summed over them
};

struct StatePlace {
  std::string file;
  std::int64_t row;
  StateLayout layout;
};

// Safe to share between threads.
class Plan {
 public:
  // Throws an InputError for whatever would stop the job later: a bad formula, starting weights that do not fit, or
  // no run with a reference.
  Plan(Study study, int threads, const StopCheck& check_stop = {});
  // For storing runs that have been trained. It needs neither their starting weights nor their references.
  static Plan for_storage(Study study);

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] const Judge& judge() const { return judge_; }
  [[nodiscard]] const InputHashes& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<FleetPlan>& fleets() const { return fleets_; }
  [[nodiscard]] std::size_t fleet_of(std::int64_t run) const { return cells_[study_.cell_of(run)].fleet; }
  [[nodiscard]] std::int64_t steps() const;

  // The run before its first step.
  [[nodiscard]] Run make_run(std::int64_t number) const;
  // Gives a run from a checkpoint its settings and uniforms.
  void configure(std::int64_t number, Run& run) const;
  // Empty if the run's network is not kept.
  [[nodiscard]] std::optional<StatePlace> state_place(std::int64_t number) const;

 private:
  // The networks of one model and shape, which fill consecutive state files.
  struct Shelf {
    StateLayout layout;
    std::int64_t first_file = 0;
  };
  struct CellPlace {
    std::int32_t fleet = 0;
    std::int32_t shelf = -1;
    std::int32_t first_on_shelf = 0;
  };

  explicit Plan(Study study, InputHashes inputs);
  void group_cells();
  void open_init(const Settings& settings);
  void require_reference(int threads, const StopCheck& check_stop) const;

  Study study_;
  Judge judge_;
  std::vector<FleetPlan> fleets_;
  std::vector<Shelf> shelves_;
  std::int64_t state_files_ = 0;
  std::vector<CellPlace> cells_;
  std::map<std::string, StateReader> init_files_;
  InputHashes inputs_;
};

}  // namespace pinnfleet
