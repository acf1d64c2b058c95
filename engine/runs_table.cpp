#include "engine/runs_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "engine/csv.hpp"
#include "engine/file.hpp"
#include "engine/result_tables.hpp"
#include "engine/text.hpp"

namespace pinnfleet {
namespace {

constexpr int max_title_rows = 20;

// What a heading may mean: no key, one, or two where a parameter has the name of an option.
std::vector<std::string> meanings(const std::string& heading, const Model& model) {
  std::string name = lower_case(heading);
  if (const auto state = state_of(name); state && model.find_state(*state)) return {name};
  if (const auto parameter = parameter_of(name); parameter && model.find_parameter(*parameter)) return {name};
  std::vector<std::string> keys;
  if (model.find_parameter(name)) keys.push_back(parameter_key(name));
  if (name.starts_with("--")) name.erase(0, 2);
  std::ranges::replace(name, '-', '_');
  std::ranges::replace(name, ' ', '_');
  if (find_option(name) != nullptr) keys.push_back(name);
  return keys;
}

struct Layout {
  char separator = ',';
  int header_line = 0;
  std::ptrdiff_t known_columns = -1;
};

// The header is the row near the top that names the most settings.
Layout find_layout(const std::string& text, const Model& model) {
  Layout best;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::istringstream stream(text.substr(0, 1 << 20));
    int rows = 0;
    read_csv(stream, separator, [&](const CsvRow& row, int line) {
      const auto known = std::ranges::count_if(row, [&](const auto& field) { return !meanings(field, model).empty(); });
      if (known > best.known_columns) best = {separator, line, known};
      return ++rows <= max_title_rows;
    });
  }
  return best;
}

bool is_for_people(std::string heading) {
  if (heading.ends_with('s')) heading.pop_back();
  return std::ranges::count(std::array<std::string_view, 4>{"note", "comment", "remark", "label"}, heading) > 0;
}

// The key of a column; empty for a column without a heading, for notes, and for the results in a runs.csv.
std::string column_key(const std::string& heading, const Model& model) {
  const std::vector<std::string> keys = meanings(heading, model);
  if (keys.size() == 1) return keys[0];
  if (keys.size() > 1) {
    throw InputError(fmt::format("'{0}' is both a parameter of {1} and an option; name the column {2} or --{0}",
                                 heading, model.name, keys[0]));
  }
  const std::string name = lower_case(heading);
  if (name.empty() || is_for_people(name) || (is_result_column(name) && name != "model")) return {};
  std::vector<std::string> known = option_names();
  known.insert(known.end(), model.parameters.begin(), model.parameters.end());
  for (const std::string& state : model.states) known.push_back(start_key(state));
  throw InputError(unknown_name_message("column", heading, known) + " (free text goes under 'notes')");
}

// "1,024" for the mark ',': a fraction or a number of thousands, depending on the writer's locale.
bool reads_two_ways(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number[0] != '0' && number.size() == at + 4 &&
         number.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

// Turns decimal commas into points.
void respell_numbers(Axis& table) {
  const auto for_each_number = [&](const auto& visit) {
    for (std::size_t column = 0; column < table.keys.size(); ++column) {
      const Option* option = find_option(table.keys[column]);
      if (option != nullptr && option->type != Option::Type::number) continue;
      for (std::size_t row = 0; row < table.rows.size(); ++row) visit(table.rows[row][column], table.lines[row]);
    }
  };
  bool decimal_commas = false;
  for_each_number([&](const std::string& number, int /*line*/) {
    decimal_commas |=
        std::ranges::count(number, ',') == 1 && number.find('.') == std::string::npos && !reads_two_ways(number, ',');
  });
  for_each_number([&](std::string& number, int line) {
    if (reads_two_ways(number, decimal_commas ? '.' : ',')) {
      throw InputError(fmt::format("{}, line {}: '{}' may be a fraction or thousands; write numbers like 1234.5",
                                   table.place, line, number));
    }
    if (decimal_commas && number.find('.') == std::string::npos) std::ranges::replace(number, ',', '.');
  });
}

// The fields under the columns that have a key.
CsvRow setting_fields(CsvRow& row, const CsvRow& header, const std::vector<std::string>& keys) {
  const auto miscounted = [&] {
    return InputError(
        fmt::format("the row has {}, but the header has {}", count_text(std::ssize(row), "field"), header.size()));
  };
  CsvRow fields;
  for (std::size_t i = 0; i < std::max(row.size(), header.size()); ++i) {
    const bool has_heading = i < header.size() && !header[i].empty();
    if (i >= row.size()) {
      if (has_heading) throw miscounted();
    } else if (has_heading) {
      if (!keys[i].empty()) fields.emplace_back(without_formula_guard(row[i]));
    } else if (i > 0 && !row[i].empty()) {  // a first column without a heading numbers the rows
      throw i < header.size() ? InputError(fmt::format("'{}' stands under no heading", row[i])) : miscounted();
    }
  }
  return fields;
}

}  // namespace

Axis read_runs_table(const std::filesystem::path& file, const Model& model) {
  const std::string text = read_input(file);
  const Layout layout = find_layout(text, model);
  Axis table;
  table.is_table = true;
  table.place = file.string();
  table.file_name = file.filename().string();
  table.file_hash = content_hash(text);

  CsvRow header;
  std::vector<std::string> keys;
  std::istringstream stream(text);
  read_csv(stream, layout.separator, [&](CsvRow& row, int line) {
    with_place(fmt::format("{}, line {}", table.place, line), [&] {
      if (line == layout.header_line) {
        header = row;
        for (const std::string& heading : header) keys.push_back(column_key(heading, model));
        std::ranges::copy_if(keys, std::back_inserter(table.keys), [](const auto& key) { return !key.empty(); });
      } else if (line > layout.header_line && !row[0].starts_with("# ") && row != header) {
        table.rows.push_back(setting_fields(row, header, keys));
        table.lines.push_back(line);
      }
    });
    return true;
  });
  if (table.keys.empty() || table.rows.empty()) {
    throw InputError(table.place + " lists no runs; it needs a header that names settings, and a row for each run");
  }
  respell_numbers(table);

  if (const auto init = std::ranges::find(table.keys, "init"); init != table.keys.end()) {
    for (CsvRow& row : table.rows) {
      std::string& path = row[init - table.keys.begin()];
      if (!path.empty()) path = (file.parent_path() / path).string();
    }
  }
  return table;
}

}  // namespace pinnfleet
