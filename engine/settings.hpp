// Everything that decides a run's result, and the one table of options through which the command line, study files,
// tables of runs and config.toml read and write it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/backend.hpp"
#include "systems/loss.hpp"
#include "systems/model.hpp"

namespace pinnfleet {

constexpr int max_depth = 64;
constexpr int max_width = 4096;
constexpr std::size_t max_weights = 20'000'000;
constexpr int max_points = 1 << 20;
constexpr int max_steps = 1'000'000'000;
constexpr std::int64_t max_runs = 10'000'000;

// What is stored of a finished run's network. `all` adds Adam's moments to the weights.
enum class Keep { all, weights, none };

struct Settings {
  // The defaults for this model.
  explicit Settings(std::shared_ptr<const Model> of_model);

  std::shared_ptr<const Model> model;
  Scenario scenario;
  bool t_end_given = false;  // until then, t_end follows t_start at the model's duration
  std::int64_t seeds = 10;   // how many runs share these settings, with seeds from `seed` on
  std::int64_t seed = 0;
  int steps = 25'000;
  int points = 1024;
  NetworkShape network;
  double learning_rate = 1e-3;
  Penalty penalty = Penalty::stability;
  std::string penalty_formula;
  double c0 = 1;
  double eps = 0.01;
  double gamma = 0.5;
  std::optional<double> fixed_time_scale;  // the span if empty
  InitialCondition initial = InitialCondition::hard;
  Sampler sampler = Sampler::random;
  Evaluation evaluation = Evaluation::automatic;
  Precision precision = Precision::f32;
  std::string init;  // the absolute path of a file of starting weights, or empty
  Keep keep = Keep::all;

  [[nodiscard]] double span() const { return scenario.t_end - scenario.t_start; }
  [[nodiscard]] double time_scale() const { return fixed_time_scale.value_or(span()); }

  // A key is an option's name, `set.NAME` for a parameter or `NAME(0)` for one initial value. Throws InputError.
  void assign(std::string_view key, std::string_view text);
  // The text that assign() reads back exactly. It is empty for what this model lacks. The key `model` gives its name.
  [[nodiscard]] std::string value(std::string_view key) const;
  // Throws an InputError if settings that are each valid do not go together.
  void validate() const;
};

struct Option {
  enum class Type { number, numbers, text };

  std::string_view name;  // the key; the command line spells it with hyphens
  std::string_view placeholder;
  std::string_view help;
  Type type;
  bool comma_list;  // whether commas on the command line separate values to sweep
  void (*read)(Settings&, std::string_view);
  std::string (*write)(const Settings&);
};

std::span<const Option> options();
const Option* find_option(std::string_view name);
std::vector<std::string> option_names();

std::string parameter_key(std::string_view parameter);
std::string start_key(std::string_view state);
// The name within such a key, if it is one.
std::optional<std::string_view> parameter_of(std::string_view key);
std::optional<std::string_view> state_of(std::string_view key);

// Why the model's default penalty is none; empty if it is not.
std::string reason_for_no_penalty(const Model& model);

}  // namespace pinnfleet
