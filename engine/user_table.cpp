#include "engine/user_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "engine/csv.hpp"
#include "systems/input_error.hpp"

namespace pinnfleet {
namespace {

// "1,024" for the mark ',': a fraction or a number of thousands, depending on the writer's locale.
bool reads_two_ways(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number[0] != '0' && number.size() == at + 4 &&
         number.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

}  // namespace

TableLayout find_table_layout(const std::string& text, const std::function<bool(const std::string&)>& is_known) {
  constexpr int max_title_rows = 20;
  TableLayout best;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::istringstream stream(text.substr(0, 1 << 20));
    int rows = 0;
    read_csv(stream, separator, [&](const CsvRow& row, int line) {
      const auto known = std::ranges::count_if(row, is_known);
      if (known > best.known_columns) best = {separator, line, known};
      return ++rows <= max_title_rows;
    });
  }
  return best;
}

void DecimalMark::learn_from(std::string_view number) {
  commas_ |=
      std::ranges::count(number, ',') == 1 && number.find('.') == std::string::npos && !reads_two_ways(number, ',');
}

void DecimalMark::respell(std::string& number) const {
  if (reads_two_ways(number, commas_ ? '.' : ',')) {
    throw InputError(fmt::format("'{}' may be a fraction or thousands; write numbers like 1234.5", number));
  }
  if (commas_ && number.find('.') == std::string::npos) std::ranges::replace(number, ',', '.');
}

}  // namespace pinnfleet
