// The options of `regimes train`, which are also the keys of a study file's [regimes] table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/starts.hpp"
#include "engine/study.hpp"
#include "kernels/regimes/run.hpp"
#include "systems/regime_loss.hpp"

namespace pinnfleet::regimes {

enum class Method { tapinn, joint, parametric, multi_output, hyper };
enum class Preset { best, paper };

std::string_view name_of(Method method);
std::string_view name_of(Preset preset);
constexpr bool has_metric_loss(Method method) { return method == Method::tapinn || method == Method::joint; }

struct OptionHelp {
  std::string_view name, placeholder, help;
};
std::span<const OptionHelp> option_help();

// The runs that differ in their seed alone.
struct Variant {
  Method method;
  Objective objective;
};

struct RegimeSettings {
  // Reads no file. Throws InputError.
  explicit RegimeSettings(const RegimeDraft& draft);

  // The [regimes] table that spells out every setting.
  [[nodiscard]] std::string table_text() const;
  // A method's variants lie together. Run k is seed k % seeds of variant k / seeds.
  [[nodiscard]] std::vector<Variant> variants() const;
  [[nodiscard]] const std::string& parameter_name() const { return family.model.parameters[family.parameter]; }

  ModelFamily family;
  std::vector<double> values;  // of the varied parameter, in rising order
  bool continuous = false;     // they are the ends of a range
  std::string data;            // the user's file; empty if the trajectories are simulated
  std::vector<int> observed;   // states, in rising order
  int window = 100;
  double noise = 0;
  std::uint64_t data_seed = 0;

  // Of a simulation.
  StartLaw starts{};
  int trajectories = 500;
  double dt = 0.01;
  int samples = 0;

  std::vector<Method> methods = {Method::tapinn};
  Preset preset = Preset::best;
  int seeds = 10;
  std::uint64_t seed = 0;
  std::optional<int> epochs;
  std::optional<double> learning_rate;
  std::vector<double> alphas, betas, margins;
  Precision precision = Precision::f32;
};

// Limits on the size of a job.
constexpr int max_samples = 100'001;
constexpr int max_window = 10'000;
constexpr double max_values = 1e8;  // trajectories × samples × states
constexpr int min_trajectories = 10;

}  // namespace pinnfleet::regimes
