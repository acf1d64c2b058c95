// What a finished job of the regime methods keeps in regimes.json, for its summary, its report and `predict`.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/job_record.hpp"
#include "engine/regimes/measures.hpp"

namespace pinnfleet::regimes {

// By the names of runs.csv's columns. What does not apply, or is not finite, is absent.
using Measures = std::map<std::string, double>;

// The mean over the seeds, with its 95% interval from Student's t. One seed gives no interval: the ends are NaN.
struct Estimate {
  double mean = NAN, low = NAN, high = NAN;
};

struct VariantResult {
  int parameters = 0;
  std::vector<Measures> runs;                 // one for each seed; empty if it diverged
  std::vector<double> steps, gradient_norms;  // the median over the seeds

  [[nodiscard]] std::vector<double> values(const std::string& measure) const;
  [[nodiscard]] Estimate estimate(const std::string& measure) const;
  [[nodiscard]] int diverged() const;
};

// The run of one method that validated best, on trajectories of the test set.
struct Exhibit {
  int run = 0;
  std::vector<double> latents;  // [trajectory][latent], for those of Outline::latent_parameters
  std::vector<std::vector<double>> curves;
};

// What the exhibits are shown against.
struct Outline {
  std::vector<double> latent_parameters;
  int state = 0;  // that the curves show
  std::vector<double> times, parameters;
  std::vector<std::vector<double>> curves;
};

// The run with an encoder that validated best.
struct Predictor {
  int run = -1;  // if there is none
  Probe probe;
  double worst_misfit = 0;  // over the validation set's windows
};

struct RegimeResults {
  Frame frame;
  int test_trajectories = 0;
  Measures floors;
  std::vector<VariantResult> variants;  // as RegimeSettings::variants lists them
  Outline outline;
  std::vector<Exhibit> exhibits;
  Predictor predictor;

  [[nodiscard]] std::string to_json() const;
};

// Reads a finished folder. Throws InputError.
struct RegimeFolder {
  explicit RegimeFolder(std::filesystem::path folder);
  static bool is_one(const std::filesystem::path& folder);

  // "tapinn", or "tapinn, alpha 2" if that is swept.
  [[nodiscard]] std::string label(std::size_t variant) const;

  std::filesystem::path path;
  RegimeSettings settings;
  std::vector<Variant> variants;
  JobRecord record;
  RegimeResults results;
};

// Where a run's weights lie: each method has a file.
struct StatePlace {
  StatePlace(const RegimeSettings& settings, int run);

  std::string file;
  int row = 0;
  int rows = 0;
};

}  // namespace pinnfleet::regimes
