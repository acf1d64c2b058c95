// A user's trajectories or windows in CSV: trajectory,[<parameter>,]t,<states>.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "systems/model.hpp"

namespace pinnfleet::regimes {

struct Series {
  std::string name;
  double parameter = 0;
  std::vector<double> times;   // rising
  std::vector<double> values;  // [time][observed state]
};

struct TrajectoryFile {
  std::string name;
  std::vector<int> observed;
  std::vector<Series> series;  // in the order of their first rows
  std::vector<std::string> unused_columns;

  // "windows.csv, trajectory 'a'"
  [[nodiscard]] std::string place(const Series& one) const;
  // Throws an InputError unless the first `count` times lie `dt` apart and, if it is given, begin at `start`.
  void check_times(const Series& one, std::size_t count, double dt, std::optional<double> start) const;
};

// The one parameter of the model that has a column. Throws InputError.
std::string parameter_heading(const std::string& text, const std::string& name, const Model& model);

// Reads the states in `observed`, or if that is empty, all that have a column with numbers; and the column of
// `parameter`, if given. Throws InputError.
TrajectoryFile parse_trajectories(const std::string& text, const std::string& name, const Model& model,
                                  std::vector<int> observed, std::optional<int> parameter);

}  // namespace pinnfleet::regimes
