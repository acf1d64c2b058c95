// CSV as people and spreadsheets save it: with another separator, a title above the header, or decimal commas.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace pinnfleet {

// For read_csv.
struct TableLayout {
  char separator = ',';
  int header_line = 0;
  std::ptrdiff_t known_columns = -1;
};

// The header is the row near the top that has the most known headings.
TableLayout find_table_layout(const std::string& text, const std::function<bool(const std::string&)>& is_known);

// Learns from all numbers of a file whether it has decimal commas.
class DecimalMark {
 public:
  void learn_from(std::string_view number);
  // Gives the number a decimal point. Throws an InputError if its mark may also separate thousands.
  void respell(std::string& number) const;

 private:
  bool commas_ = false;
};

}  // namespace pinnfleet
