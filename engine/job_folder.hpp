// A job's folder: the names of its files, who may write there, and what may be deleted.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "engine/file.hpp"
#include "engine/study.hpp"

namespace pinnfleet {

namespace file_names {
constexpr std::string_view config = "config.toml";
constexpr std::string_view runs = "runs.csv";
constexpr std::string_view history = "history.csv";
constexpr std::string_view record = "job.json";
constexpr std::string_view report = "report.html";
constexpr std::string_view measures = "regimes.json";
constexpr std::string_view solutions = "solve.json";
constexpr std::string_view fit = "fit.json";
constexpr std::string_view estimates = "estimates.csv";
constexpr std::string_view residuals = "residuals.csv";
constexpr std::string_view fitted = "fitted.ode";
constexpr std::string_view lock = ".lock";
// These two exist only while the job is unfinished.
constexpr std::string_view checkpoint = "checkpoint.bin";
constexpr std::string_view outcomes = "checkpoint-outcomes.bin";
// Folders: the ranks' work until it is gathered, and a report's figures.
constexpr std::string_view ranks = "checkpoint-ranks";
constexpr std::string_view figures = "report-figures";
}  // namespace file_names

// "state.safetensors", or if a job has several, "state-0007.safetensors".
std::string state_file_name(std::int64_t number, bool several);

// The `command` in the folder's config.toml; empty if there is none, as for `train`.
std::string recorded_command(const std::filesystem::path& folder);

// What to do with a folder that already holds a job.
enum class Existing { refuse, overwrite, resume };

// Creates the folder. The lock lasts as long as the result; throws an InputError if a live job holds it.
File lock_folder(const std::filesystem::path& folder);

// How each file that a report puts into file_names::figures begins.
constexpr std::string_view figure_heading = "<!-- Drawn by pinnfleet. The next report replaces this file. -->\n";
// Deletes those files, and their folder if that leaves it empty.
void remove_figures(const std::filesystem::path& job);

class JobFolder {
 public:
  enum class Contents { nothing_to_keep, checkpoint, finished };

  // Writes nothing. `config` is the text of config.toml, which begins with config_heading.
  JobFolder(std::filesystem::path path, std::string config, InputHashes inputs, Existing existing);

  // Unless the job is finished, calls `prepare` while the folder is untouched, and then work(has a checkpoint) under
  // the lock. That returns whether it finished the job, by writing file_names::record last; and so does this.
  bool run(const std::function<void()>& prepare, const std::function<bool(bool)>& work) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Throws an InputError if this job may not use the folder.
  [[nodiscard]] Contents inspect() const;
  // Deletes an earlier job's files, and no others, and writes config.toml.
  void start_afresh() const;
  void remove_checkpoint() const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> job_files() const;
  [[nodiscard]] std::string recorded_config() const;

  std::filesystem::path path_;
  std::string config_;
  InputHashes inputs_;
  Existing existing_;
};

}  // namespace pinnfleet
