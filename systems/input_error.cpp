#include "systems/input_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace pinnfleet {
namespace {

// Insertions, deletions, replacements and swaps of neighbours count as one edit each.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string nearest_name(std::string_view name, std::span<const std::string> known) {
  constexpr std::size_t compared = 64;  // characters, which bounds the work on absurd names
  const std::string wanted = lower_case(name.substr(0, compared));
  std::string nearest;
  std::pair<std::size_t, std::ptrdiff_t> best = {compared + 1, 0};
  for (const std::string& candidate : known) {
    const std::string other = lower_case(std::string_view(candidate).substr(0, compared));
    // Of equally near names, the one that starts most alike.
    const std::pair rank = {edit_distance(wanted, other), other.begin() - std::ranges::mismatch(other, wanted).in1};
    if (rank < best) {
      best = rank;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string unknown_name_message(std::string_view what, std::string_view name, std::span<const std::string> known) {
  if (known.empty()) return fmt::format("unknown {} '{}'; there are none", what, name);
  return fmt::format("unknown {} '{}'; the nearest known one is '{}'", what, name, nearest_name(name, known));
}

}  // namespace pinnfleet
