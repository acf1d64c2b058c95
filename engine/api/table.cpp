#include <algorithm>

#include "engine/api/boundary.hpp"
#include "engine/csv.hpp"
#include "engine/text.hpp"

namespace pinnfleet::v1 {

Table read_table(std::istream& csv) {
  Table table;
  read_csv(csv, ',', [&](CsvRow& row, int line) {
    for (std::string& field : row) field = std::string(without_formula_guard(field));
    if (table.columns.empty()) {
      table.columns = row;
      table.cells.resize(row.size());
      return true;
    }
    if (row.size() != table.columns.size()) throw InputError("line " + std::to_string(line) + " is damaged");
    for (std::size_t k = 0; k < row.size(); ++k) table.cells[k].push_back(std::move(row[k]));
    return true;
  });
  return table;
}

const std::vector<std::string>& Table::text(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) throw InputError(unknown_name_message("column", column, columns));
  return cells.at(found - columns.begin());
}

std::vector<double> Table::numbers(std::string_view column) const {
  std::vector<double> values(rows());
  const auto number = [](const std::string& cell) { return cell.empty() ? NAN : parse_double(cell); };
  with_public_errors(
      [&] { with_place(column, [&] { std::ranges::transform(text(column), values.begin(), number); }); });
  return values;
}

}  // namespace pinnfleet::v1
