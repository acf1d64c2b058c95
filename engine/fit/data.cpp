#include "engine/fit/data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "engine/csv.hpp"
#include "engine/text.hpp"
#include "engine/user_table.hpp"
#include "systems/ode/source.hpp"
#include "systems/ode/syntax.hpp"

namespace pinnfleet {
namespace {

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 6> spellings = {"", "na", "n/a", "#n/a", "nan", "null"};
  return std::ranges::count(spellings, lower_case(cell)) > 0;
}

// NumPy writes its header as a comment.
std::string heading_of(std::string_view field) {
  return std::string(trim(field.substr(field.starts_with('#') ? 1 : 0)));
}

std::vector<std::string> quantity_names(const Model& model) {
  std::vector<std::string> names = model.states;
  names.insert(names.end(), model.aux.begin(), model.aux.end());
  return names;
}

// Numbers by their value, before other names.
bool group_precedes(const Group& a, const Group& b) {
  const auto key = [](const Group& group) {
    return std::pair(ode::plain_number(group.name).value_or(INFINITY), std::string_view(group.name));
  };
  return key(a) < key(b);
}

class DataReader {
 public:
  DataReader(const FitRequest& request, bool positive)
      : request_(request), model_(*request.settings.model), positive_(positive) {
    ode::plain_text(request.data_name, request.data);
  }

  FitData read() {
    with_place("--observe", [&] { name_series(); });
    find_header();
    with_place(request_.data_name, [&] { place_columns(); });
    for_each_row([&](const CsvRow& row) {
      mark_.learn_from(row[time_]);
      for (const Columns& columns : columns_) {
        mark_.learn_from(row[columns.values]);
        if (columns.sigmas) mark_.learn_from(row[*columns.sigmas]);
      }
    });
    for_each_row([&](const CsvRow& row) { take_row(row); });
    for (auto& [name, measured] : measured_) data_.groups.push_back(sorted_group(name, measured));
    std::ranges::sort(data_.groups, group_precedes);
    return std::move(data_);
  }

 private:
  struct Columns {
    std::size_t values = 0;
    std::optional<std::size_t> sigmas{};
    double sigma = 1;
  };
  using Measured = std::vector<std::pair<double, Observation>>;

  // Without --observe, every quantity is a series until the header shows which of them it has.
  void name_series() {
    const std::vector<std::string> names = quantity_names(model_);
    for (const auto& [name, column] : assignments_in(request_.observe, false)) {
      const auto found = std::ranges::find(names, lower_case(name), lower_case);
      if (found == names.end()) throw InputError(unknown_name_message("state or aux quantity", name, names));
      data_.series.push_back({*found, static_cast<int>(found - names.begin()), column.empty() ? name : column});
    }
    for (int k = 0; request_.observe.empty() && k < std::ssize(names); ++k) {
      data_.series.push_back({names[k], k, names[k]});
    }
  }

  void find_header() {
    std::vector<std::string> wanted = {lower_case(request_.time.value_or("t")),
                                       lower_case(request_.time.value_or("time"))};
    if (request_.by) wanted.push_back(lower_case(*request_.by));
    for (const Series& series : data_.series) wanted.push_back(lower_case(series.column));
    layout_ = find_table_layout(request_.data, [&](const std::string& field) {
      return std::ranges::count(wanted, lower_case(heading_of(field))) > 0;
    });
    std::istringstream stream(request_.data);
    read_csv(stream, layout_.separator, [&](const CsvRow& row, int line) {
      // Where no heading is known, the first row that is no comment shows the user what there is.
      if (layout_.known_columns > 0 ? line != layout_.header_line : row[0].starts_with('#')) return true;
      header_ = row;
      header_[0] = heading_of(row[0]);
      return false;
    });
    if (header_.empty()) throw InputError(request_.data_name + " is empty");
    used_.resize(header_.size());
  }

  [[nodiscard]] bool has_column(const std::string& name) const {
    return std::ranges::count(header_, lower_case(name), lower_case) > 0;
  }

  [[nodiscard]] std::string listing() const {
    return fmt::format("its columns are '{:.300}'", fmt::format("{}", fmt::join(header_, "', '")));
  }

  std::size_t take_column(const std::string& name) {
    const auto count = std::ranges::count(header_, lower_case(name), lower_case);
    if (count == 0) throw InputError(fmt::format("there is no column '{}'; {}", name, listing()));
    if (count > 1) throw InputError(fmt::format("{} columns are named '{}'", count, name));
    const std::size_t column = std::ranges::find(header_, lower_case(name), lower_case) - header_.begin();
    if (used_[column]) throw InputError(fmt::format("the column '{}' is asked for twice", name));
    used_[column] = true;
    return column;
  }

  void place_columns() {
    if (!request_.time && has_column("t") == has_column("time")) {
      throw InputError("name the column of times with --time, since not just one is called t or time; " + listing());
    }
    time_ = take_column(request_.time.value_or(has_column("t") ? "t" : "time"));
    data_.time_column = header_[time_];
    if (request_.by) {
      by_ = take_column(*request_.by);
      data_.group_column = header_[*by_];
    }
    if (request_.observe.empty()) {
      std::erase_if(data_.series, [&](const Series& series) {
        const auto found = std::ranges::find(header_, lower_case(series.column), lower_case);
        return found == header_.end() || used_[found - header_.begin()];
      });
    }
    if (data_.series.empty()) {
      throw InputError(
          fmt::format("no column is named after one of {}; {}. Say what was measured: --observe NAME=COLUMN",
                      fmt::join(quantity_names(model_), ", "), listing()));
    }
    for (Series& series : data_.series) {
      columns_.push_back({take_column(series.column)});
      series.column = header_[columns_.back().values];
    }
    with_place("--sigma", [&] { place_sigmas(); });
    for (std::size_t k = 0; k < header_.size(); ++k) {
      if (!used_[k] && !header_[k].empty()) data_.unused_columns.push_back(header_[k]);
    }
  }

  void place_sigmas() {
    std::map<std::string, std::size_t> sigma_columns;
    for (const auto& [name, text] : assignments_in(request_.sigma)) {
      Columns given;
      if (ode::plain_number(text)) {
        given.sigma = parse_positive(text);
      } else {
        if (!sigma_columns.contains(lower_case(text))) sigma_columns[lower_case(text)] = take_column(text);
        given.sigmas = sigma_columns[lower_case(text)];
      }
      bool found = false;
      for (std::size_t k = 0; k < columns_.size(); ++k) {
        Series& series = data_.series[k];
        if (lower_case(series.name) != lower_case(name) && lower_case(series.column) != lower_case(name)) continue;
        given.values = columns_[k].values;
        columns_[k] = given;
        series.sigma = text;
        found = true;
      }
      if (!found) throw InputError(fmt::format("'{}' is not among the quantities that are observed", name));
    }
    for (const Series& series : data_.series) {
      if (!request_.sigma.empty() && series.sigma.empty()) throw InputError("give one for " + series.name + " too");
    }
  }

  // A spreadsheet's #DIV/0! is a bad cell, and #1 may name a group.
  [[nodiscard]] bool is_comment(const CsvRow& row) const {
    if (!row[0].starts_with('#')) return false;
    const bool one_word = row[0].size() > 1 && row[0].find(' ') == std::string::npos && row.size() == header_.size();
    return !one_word || !(by_ == 0 || is_missing(row[0]) || row[0].ends_with('!') || row[0].ends_with('?'));
  }

  template <class Visit>
  void for_each_row(const Visit& visit) {
    std::istringstream stream(request_.data);
    read_csv(stream, layout_.separator, [&](CsvRow& row, int line) {
      if (line <= layout_.header_line || is_comment(row) || row == header_) return true;
      line_ = line;
      const auto filled = [](const std::string& field) { return !field.empty(); };
      const auto common = static_cast<std::ptrdiff_t>(std::min(row.size(), header_.size()));
      if (std::any_of(row.begin() + common, row.end(), filled) ||
          std::any_of(header_.begin() + common, header_.end(), filled)) {
        throw InputError(fmt::format("{}, row {}: it has {}, but the header has {}", request_.data_name, line,
                                     count_text(std::ssize(row), "field"), header_.size()));
      }
      visit(row);
      return true;
    });
  }

  template <class Parse>
  [[nodiscard]] auto cell(const CsvRow& row, std::size_t column, const Parse& parse) const {
    try {
      if (is_missing(row[column])) throw InputError("the cell is missing, but the row has a measurement");
      return parse(row[column]);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}, row {}, column {}: {}", request_.data_name, line_, header_[column], error.what()));
    }
  }

  // `why_positive` is empty if any finite number will do.
  [[nodiscard]] double number(const CsvRow& row, std::size_t column, std::string_view why_positive = {}) const {
    return cell(row, column, [&](std::string text) {
      mark_.respell(text);
      const double value = parse_finite(text);
      if (value <= 0 && !why_positive.empty())
        throw InputError(fmt::format("{} is not above 0, {}", text, why_positive));
      return value;
    });
  }

  void take_row(const CsvRow& row) {
    for (int k = 0; k < std::ssize(columns_); ++k) {
      const Columns& columns = columns_[k];
      if (is_missing(row[columns.values])) {
        ++data_.missing;
        continue;
      }
      // NA can be a group's name.
      if (by_ && row[*by_].empty()) static_cast<void>(cell(row, *by_, trim));
      const double t = number(row, time_);
      const double value = number(row, columns.values, positive_ ? "which --loss log needs" : "");
      const double sigma = columns.sigmas ? number(row, *columns.sigmas, "as a sigma must be") : columns.sigma;
      measured_[by_ ? std::string(without_formula_guard(row[*by_])) : ""].emplace_back(t,
                                                                                       Observation{0, k, value, sigma});
    }
  }

  static Group sorted_group(const std::string& name, Measured& measured) {
    std::sort(measured.begin(), measured.end());
    Group group{name};
    for (auto [t, observation] : measured) {
      if (group.times.empty() || group.times.back() != t) group.times.push_back(t);
      observation.time = static_cast<int>(group.times.size() - 1);
      group.observations.push_back(observation);
    }
    return group;
  }

  const FitRequest& request_;
  const Model& model_;
  bool positive_;
  TableLayout layout_;
  DecimalMark mark_;
  CsvRow header_;
  std::vector<bool> used_;
  std::size_t time_ = 0;
  std::optional<std::size_t> by_;
  std::vector<Columns> columns_;  // for each series
  int line_ = 0;
  std::map<std::string, Measured> measured_;
  FitData data_;
};

}  // namespace

FitData read_fit_data(const FitRequest& request, bool positive) { return DataReader(request, positive).read(); }

}  // namespace pinnfleet
