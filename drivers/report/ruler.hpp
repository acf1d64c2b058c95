// From a scale's coordinates to pixels, and where its ticks stand.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "drivers/report/plot.hpp"

namespace pinnfleet::report {

// The least and greatest of the finite values seen.
struct Extent {
  double low = INFINITY;
  double high = -INFINITY;

  void add(std::span<const double> values, bool positive_only = false);
  [[nodiscard]] bool empty() const { return low > high; }
  // Longer by this share of its length at each end. A single value gets a length, and nothing becomes 0 to 1.
  [[nodiscard]] Extent widened(double share) const;
};

struct Tick {
  double pixel;
  std::string text;
  std::string exponent{};
};

class Ruler {
 public:
  // The scale's low end lies at `from`, and its high end at `to`.
  Ruler(const Scale& scale, Extent data, double from, double to);

  // Not finite for a value that has no place.
  [[nodiscard]] double pixel(double value) const;
  // As many as fit: side by side if `horizontal`, else one above another.
  [[nodiscard]] std::vector<Tick> ticks(bool horizontal, double font_size) const;

 private:
  [[nodiscard]] std::vector<Tick> candidate_ticks(int coarseness) const;

  Scale scale_;
  Extent range_;  // in decades, on a log scale
  double from_;
  double to_;
};

}  // namespace pinnfleet::report
