#include "engine/regimes/trajectory_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <unordered_map>

#include "engine/csv.hpp"
#include "engine/text.hpp"
#include "engine/user_table.hpp"

namespace pinnfleet::regimes {
namespace {

constexpr int absent = -1;

bool is_missing(const std::string& field) {
  if (field.size() > 4) return false;
  const std::string word = lower_case(field);
  return word.empty() || word == "na" || word == "n/a" || word == "nan" || word == "#n/a";
}

void sort_by_time(Series& series) {
  if (std::ranges::is_sorted(series.times)) return;
  const std::size_t width = series.values.size() / series.times.size();
  std::vector<std::size_t> order(series.times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return series.times[row]; });
  const std::vector<double> unsorted = series.values;
  for (std::size_t k = 0; k < order.size(); ++k)
    std::copy_n(&unsorted[order[k] * width], width, &series.values[k * width]);
  std::ranges::sort(series.times);
}

class SeriesReader {
 public:
  SeriesReader(const std::string& text, const std::string& name, const Model& model, std::optional<int> parameter)
      : text_(text), model_(model), parameter_(parameter), state_columns_(model.states.size(), absent) {
    file_.name = name;
    layout_ = find_table_layout(text, [&](const std::string& heading) { return column_for(heading) != nullptr; });
  }

  TrajectoryFile read(std::vector<int> observed) {
    // The first pass finds the decimal mark, and which states have numbers at all.
    std::vector<bool> filled(state_columns_.size());
    for_each_row([&](CsvRow& row) {
      for (const int column : {time_column_, parameter_column_}) mark_.learn_from(field(row, column));
      for (std::size_t k = 0; k < filled.size(); ++k) {
        mark_.learn_from(field(row, state_columns_[k]));
        filled[k] = filled[k] || !is_missing(field(row, state_columns_[k]));
      }
    });
    for (int k = 0, given = static_cast<int>(observed.size()); given == 0 && k < std::ssize(filled); ++k) {
      if (filled[k]) observed.push_back(k);
    }
    file_.observed = std::move(observed);
    for_each_row([&](CsvRow& row) { add(row); });
    if (file_.series.empty() || file_.observed.empty()) {
      throw InputError(fmt::format(
          "{} holds no trajectory; it needs the header trajectory,{}t,{} and a row for each sample", file_.name,
          parameter_ ? model_.parameters[*parameter_] + ',' : "", fmt::join(model_.states, ",")));
    }
    std::ranges::for_each(file_.series, sort_by_time);
    return std::move(file_);
  }

 private:
  int* column_for(const std::string& heading) {
    const std::string name = lower_case(heading);
    if (const auto state = model_.find_state(name)) return &state_columns_[*state];
    if (parameter_ && model_.find_parameter(name) == parameter_) return &parameter_column_;
    if (name == "t" || name == "time") return &time_column_;
    return name == "trajectory" ? &name_column_ : nullptr;
  }

  void take_header(const CsvRow& row) {
    header_ = row;
    for (int k = 0; k < std::ssize(row); ++k) {
      int* const column = column_for(row[k]);
      if (column == nullptr && !row[k].empty()) file_.unused_columns.push_back(row[k]);
      if (column != nullptr && std::exchange(*column, k) != absent) {
        throw InputError(fmt::format("the column '{}' appears twice", row[k]));
      }
    }
    if (name_column_ == absent) throw InputError("the header lacks the column 'trajectory'");
  }

  template <class Visit>
  void for_each_row(const Visit& visit) {
    std::istringstream stream(text_);
    read_csv(stream, layout_.separator, [&](CsvRow& row, int line) {
      try {
        if (line == layout_.header_line && header_.empty()) take_header(row);
        if (line > layout_.header_line && !row[0].starts_with("# ") && row != header_) visit(row);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}, line {}: {}", file_.name, line, error.what()));
      }
      return true;
    });
  }

  static std::string field(const CsvRow& row, int column) {
    return column == absent || column >= std::ssize(row) ? "" : row[column];
  }

  double number(const CsvRow& row, int column, const std::string& heading, const Series& series) const {
    std::string text = field(row, column);
    if (is_missing(text)) {
      throw InputError(fmt::format("trajectory '{}' lacks {} {}", series.name,
                                   column == absent ? "the column" : "a value for", heading));
    }
    try {
      mark_.respell(text);
      return parse_finite(text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("trajectory '{}', column {}: {}", series.name, heading, error.what()));
    }
  }

  void add(const CsvRow& row) {
    for (std::size_t k = header_.size(); k < row.size(); ++k) {
      if (!row[k].empty())
        throw InputError(fmt::format("the row has {} fields, and the header {}", row.size(), header_.size()));
    }
    const std::string name(without_formula_guard(field(row, name_column_)));
    if (name.empty()) throw InputError("the row names no trajectory");
    const auto [entry, is_new] = numbers_.try_emplace(name, file_.series.size());
    if (is_new) file_.series.emplace_back().name = name;
    Series& series = file_.series[entry->second];
    if (parameter_) {
      const std::string& heading = model_.parameters[*parameter_];
      const double value = number(row, parameter_column_, heading, series);
      if (!is_new && value != series.parameter) {
        throw InputError(
            fmt::format("trajectory '{}' has {} = {} here, but {} before; each trajectory needs its own name", name,
                        heading, value, series.parameter));
      }
      series.parameter = value;
    }
    series.times.push_back(number(row, time_column_, "t", series));
    for (const int state : file_.observed) {
      series.values.push_back(number(row, state_columns_[state], model_.states[state], series));
    }
  }

  const std::string& text_;
  const Model& model_;
  std::optional<int> parameter_;
  int name_column_ = absent;
  int time_column_ = absent;
  int parameter_column_ = absent;
  std::vector<int> state_columns_;
  TableLayout layout_;
  CsvRow header_;
  DecimalMark mark_;
  std::unordered_map<std::string, std::size_t> numbers_;
  TrajectoryFile file_;
};

}  // namespace

std::string TrajectoryFile::place(const Series& one) const {
  return fmt::format("{}, trajectory '{}'", name, one.name);
}

void TrajectoryFile::check_times(const Series& one, std::size_t count, double dt, std::optional<double> start) const {
  const double tolerance = 0.02 * dt;  // for times that were rounded
  if (start && std::abs(one.times[0] - *start) > tolerance) {
    throw InputError(fmt::format("{}: it starts at t = {}, but must start at {}, since the model depends on t",
                                 place(one), one.times[0], *start));
  }
  for (std::size_t k = 1; k < count; ++k) {
    const double expected = one.times[0] + double(k) * dt;
    if (std::abs(one.times[k] - expected) <= tolerance) continue;
    throw InputError(fmt::format("{}: the spacing must be {:.6g}, but sample {} is at t = {}, not {:.9g}", place(one),
                                 dt, k + 1, one.times[k], expected));
  }
}

std::string parameter_heading(const std::string& text, const std::string& name, const Model& model) {
  const auto is_parameter = [&](const std::string& heading) { return model.find_parameter(heading).has_value(); };
  const TableLayout layout = find_table_layout(
      text, [&](const std::string& heading) { return is_parameter(heading) || model.find_state(heading); });
  CsvRow found;
  std::istringstream stream(text);
  read_csv(stream, layout.separator, [&](const CsvRow& row, int line) {
    if (line == layout.header_line) std::ranges::copy_if(row, std::back_inserter(found), is_parameter);
    return line < layout.header_line;
  });
  if (found.size() == 1) return found[0];
  throw InputError(fmt::format("{}: {} of its columns name a parameter of {} ({}); {}", name, found.size(), model.name,
                               fmt::join(model.parameters, ", "),
                               found.empty() ? "one must hold the value for each trajectory" : "choose with --vary"));
}

TrajectoryFile parse_trajectories(const std::string& text, const std::string& name, const Model& model,
                                  std::vector<int> observed, std::optional<int> parameter) {
  return SeriesReader(text, name, model, parameter).read(std::move(observed));
}

}  // namespace pinnfleet::regimes
