// What a fit is asked to do, from options as users type them and a table of measurements (docs/fit.md).
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/settings.hpp"

namespace pinnfleet {

// An entry of a list may itself be a comma list.
struct FitRequest {
  Settings settings;  // the model; its scenario gives the guesses and the known values; the seed
  bool t_start_given = false;
  std::string data{};       // the text of a CSV file
  std::string data_name{};  // for messages
  std::vector<std::string> estimate{}, shared{};
  std::vector<std::string> observe{}, bounds{}, sigma{};  // NAME=...
  std::optional<std::string> time{}, by{};
  std::string loss = "squared";
  int starts = 36;  // at most
};

// A measured column.
struct Series {
  std::string name;  // of the state or aux quantity
  int quantity = 0;  // counts through the states, then the aux quantities
  std::string column;
  std::string sigma{};  // a number or a column's name; empty if none is given
};

struct Observation {
  int time = 0;  // into Group::times
  int series = 0;
  double value = 0;
  double sigma = 1;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied comparison with 0 for a pointer
  auto operator<=>(const Observation&) const = default;
};

// The measurements of one trajectory, sorted, so that the order of the file's rows has no effect.
struct Group {
  std::string name;
  std::vector<double> times{};
  std::vector<Observation> observations{};
};

struct FitData {
  std::string time_column, group_column;
  std::vector<Series> series;
  std::vector<std::string> unused_columns;
  std::int64_t missing = 0;  // cells of the series that are empty or NA
  std::vector<Group> groups;
};

struct Unknown {
  std::string name;
  bool is_start = false;  // an initial value, or else a parameter
  int index = 0;
  bool shared = false;
  double guess = 0;
  double low = -INFINITY, high = INFINITY;
};

struct FitProblem {
  // Reads the data and checks everything. Throws InputError.
  explicit FitProblem(const FitRequest& request);

  // With these values of the unknowns, up to the group's last measurement.
  [[nodiscard]] Scenario scenario_of(std::size_t group, const std::vector<double>& values) const;
  [[nodiscard]] int shared_count() const;
  // About how many trajectories the search trains, for marches_faster_on_gpu.
  [[nodiscard]] std::int64_t expected_trajectories() const { return 500 * std::ssize(data.groups); }
  // The indices of the unknowns that are parameters, in their order.
  [[nodiscard]] std::vector<int> chosen_parameters() const;

  std::shared_ptr<const Model> model;
  Scenario scenario;  // ends with the data, or at --t-end if that is later
  bool t_end_given = false;
  std::vector<Unknown> unknowns;  // the shared ones last
  bool log_loss = false;
  int starts = 1;
  std::uint64_t seed = 0;
  FitData data;
};

// The NAME=VALUE pairs in the occurrences of an option. A name may stand alone if the option allows it.
std::vector<std::pair<std::string, std::string>> assignments_in(const std::vector<std::string>& occurrences,
                                                                bool value_needed = true);

}  // namespace pinnfleet
