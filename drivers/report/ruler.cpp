#include "drivers/report/ruler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "drivers/report/markup.hpp"

namespace pinnfleet::report {
namespace {

constexpr std::size_t max_name_length = 20;

// 1, 2, 5, 10, 20, … for 0, 1, 2, …
double round_step(int index) {
  const int decade = static_cast<int>(std::floor(index / 3.0));
  return std::array{1.0, 2.0, 5.0}.at(index - 3 * decade) * std::pow(10.0, decade);
}

std::vector<double> multiples(double step, Extent range) {
  constexpr double slack = 1e-9;
  const double first = std::ceil(range.low / step - slack);
  std::vector<double> values;
  for (int k = 0; first + k <= range.high / step + slack; ++k) values.push_back((first + k) * step + 0.0);
  return values;
}

// With the digits that tell it from its neighbours.
std::string tick_text(double value, double step) {
  const int last_digit = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  if (last_digit >= -4 && last_digit <= 4) return fmt::format("{:.{}f}", value, std::max(0, -last_digit));
  return fmt::format("{:.12g}", value);
}

std::string with_minus_sign(const std::string& number) {
  return number.starts_with('-') ? "−" + number.substr(1) : number;
}

}  // namespace

void Extent::add(std::span<const double> values, bool positive_only) {
  constexpr double largest = 1e300;  // lengths must not overflow
  for (const double value : values) {
    if (!(std::abs(value) < largest) || (positive_only && value <= 0)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
}

Extent Extent::widened(double share) const {
  if (empty()) return {0, 1};
  const double size = std::max(std::abs(low), std::abs(high));
  const double margin = size < 1e-290 ? 1 : high - low < 1e-9 * size ? 0.1 * size : share * (high - low);
  return {low - margin, high + margin};
}

Ruler::Ruler(const Scale& scale, Extent data, double from, double to) : scale_(scale), from_(from), to_(to) {
  if (!scale.names.empty()) {
    range_ = {-0.5, double(scale.names.size()) - 0.5};
    return;
  }
  const auto placed = [&](double value) { return scale.log ? std::log10(value) : value; };
  const std::array ends = {placed(scale.low), placed(scale.high)};
  if (!data.empty()) range_.add(std::array{placed(data.low), placed(data.high)});
  range_.add(ends);
  range_ = range_.widened(0.04);
  if (scale.log && range_.high - range_.low < 2) range_ = {std::floor(range_.low), std::ceil(range_.high)};
  if (std::isfinite(ends[0])) range_.low = ends[0];
  if (std::isfinite(ends[1])) range_.high = ends[1];
  range_ = range_.widened(0);
}

double Ruler::pixel(double value) const {
  const double placed = scale_.log ? std::log10(value) : value;
  return from_ + (placed - range_.low) / (range_.high - range_.low) * (to_ - from_);
}

std::vector<Tick> Ruler::candidate_ticks(int coarseness) const {
  std::vector<Tick> ticks;
  if (!scale_.names.empty()) {
    for (std::size_t k = 0; k < scale_.names.size(); k += std::size_t(round_step(coarseness))) {
      ticks.push_back({pixel(double(k)), shortened(scale_.names[k], max_name_length)});
    }
  } else if (scale_.log) {
    for (const double decade : multiples(round_step(coarseness), range_)) {
      ticks.push_back({pixel(std::pow(10.0, decade)), "10", with_minus_sign(fmt::format("{:.0f}", decade))});
    }
  } else {
    const int finest = static_cast<int>(std::ceil(3 * std::log10((range_.high - range_.low) / 10)));
    const double step = round_step(finest + coarseness);
    for (const double value : multiples(step, range_)) {
      ticks.push_back({pixel(value), with_minus_sign(tick_text(value, step))});
    }
  }
  return ticks;
}

std::vector<Tick> Ruler::ticks(bool horizontal, double font_size) const {
  const double gap = scale_.names.empty() ? 14 : 2;
  for (int coarseness = 0;; ++coarseness) {
    std::vector<Tick> found = candidate_ticks(coarseness);
    double room = font_size;
    for (const Tick& tick : found) {
      if (horizontal) room = std::max(room, text_width(tick.text + tick.exponent, font_size));
    }
    if (found.size() < 2 || std::abs(found[1].pixel - found[0].pixel) >= room + gap) return found;
  }
}

}  // namespace pinnfleet::report
