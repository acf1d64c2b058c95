// The runs of `train`, held in memory and advanced by the caller. For more runs than memory holds, there is Job.
#pragma once

#include <filesystem>

#include "pinnfleet/model.hpp"
#include "pinnfleet/network.hpp"

namespace pinnfleet::v1 {

class Fleet {
 public:
  // Takes the settings of `train`, and device, math and threads.
  explicit Fleet(const Model& model, const Options& options = {}, const Callbacks& callbacks = {});
  // From what save(), `train` or `study` left, finished or not. Takes device, math and threads.
  static Fleet load(const std::filesystem::path& folder, const Options& options = {}, const Callbacks& callbacks = {});
  Fleet(Fleet&& other) noexcept;
  Fleet& operator=(Fleet&& other) noexcept;
  ~Fleet();

  [[nodiscard]] std::int64_t runs() const;
  [[nodiscard]] int step(std::int64_t run) const;
  [[nodiscard]] bool finished() const;

  // Takes each run this many steps further, or to its end. How the steps are split over calls changes no result. Both
  // return false if they were cancelled, which leaves each run at a step of its own.
  bool advance(int steps, const Callbacks& callbacks = {});
  bool finish(const Callbacks& callbacks = {});

  // "runs" or "history". Runs in training are judged as they stand.
  [[nodiscard]] Table table(std::string_view name = "runs") const;
  [[nodiscard]] Network network(std::int64_t run) const;

  // Writes a result folder, or while runs are in training, a checkpoint that --resume continues too. Takes overwrite,
  // or resume to bring an earlier save of this fleet up to date, which a crash cannot spoil.
  void save(const std::filesystem::path& folder, const Options& options = {}) const;

 private:
  struct State;
  explicit Fleet(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace pinnfleet::v1
