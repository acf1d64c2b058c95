// A command's work into a result folder, with checkpoints. The command line runs these.
#pragma once

#include <filesystem>
#include <span>

#include "pinnfleet/model.hpp"

namespace pinnfleet::v1 {

// The processes that train one job together, such as those of an MPI communicator.
struct Ranks {
  int rank = 0, size = 1;
  int local_rank = 0;     // among those on this machine; it picks the GPU unless the options name one
  int sharing_cores = 1;  // how many ranks have this one's affinity mask, and so divide its threads
  // Replaces each number by its sum over all ranks, as MPI_Allreduce does.
  std::function<void(std::span<std::int64_t>)> sum{};
};

struct Estimate {
  std::int64_t runs = 0, steps = 0;
  double seconds = 0;
  std::string device, device_name, math;
};

class Job {
 public:
  // Each takes the options of its command, and checks them.
  static Job train(const Model& model, const Options& options = {});
  static Job study(const std::filesystem::path& file, const Options& options = {});
  static Job study_text(std::string_view toml, const std::string& name, const Options& options = {});
  static Job regimes(const Model& model, const Options& options);
  static Job solve(const Model& model, const Options& options = {});
  static Job fit(const Model& model, const std::filesystem::path& data, const Options& options);
  static Job fit_text(const Model& model, std::string csv, const std::string& name, const Options& options);
  static Job merge(std::vector<std::filesystem::path> shards, const Options& options = {});
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  // The option `out`, or a new folder under runs/.
  [[nodiscard]] const std::filesystem::path& folder() const;

  // Returns false if it was cancelled; the job is then saved, and another call continues it. With several ranks, each
  // makes this call on the same `train` or `study`, and all get the same end.
  [[nodiscard]] bool run(const Callbacks& callbacks = {}, const Ranks& ranks = {});
  // For `train`, `study` and `regimes`, from a short trial. It writes nothing.
  [[nodiscard]] Estimate estimate(const Callbacks& callbacks = {}) const;

  struct State;
  explicit Job(std::unique_ptr<State> state);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace pinnfleet::v1
