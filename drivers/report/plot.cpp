#include "drivers/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace pinnfleet::report {

std::string colours::series(std::size_t index) {
  constexpr std::array palette = {blue, "#e69f00", green, "#cc79a7", "#56b4e9", red, ink};
  return palette[index % palette.size()];
}

std::string colours::ramp(double share) {
  // The lightness falls steadily, so that the order survives printing in grey.
  constexpr std::array<std::array<double, 3>, 5> stops = {
      {{253, 246, 227}, {190, 224, 196}, {96, 180, 194}, {38, 116, 172}, {20, 52, 110}}};
  const double place = (share > 0 ? std::min(share, 1.0) : 0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  const auto channel = [&](std::size_t k) {
    return std::lround(std::lerp(stops[below][k], stops[below + 1][k], place - double(below)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

void Plot::line(std::vector<double> xs, std::vector<double> ys, Style style) {
  marks.push_back({Mark::Kind::line, std::move(style), std::move(xs), std::move(ys)});
}

void Plot::points(std::vector<double> xs, std::vector<double> ys, Style style) {
  marks.push_back({Mark::Kind::points, std::move(style), std::move(xs), std::move(ys)});
}

void Plot::band(std::vector<double> xs, std::vector<double> lows, std::vector<double> highs, Style style) {
  marks.push_back({Mark::Kind::band, std::move(style), std::move(xs), std::move(lows), {}, std::move(highs)});
}

void Plot::intervals(std::vector<double> xs, std::vector<double> lows, std::vector<double> highs, Style style) {
  marks.push_back({Mark::Kind::intervals, std::move(style), std::move(xs), std::move(lows), {}, std::move(highs)});
}

std::vector<double> column_of(std::span<const double> rows, std::size_t columns, std::size_t k) {
  std::vector<double> column;
  for (std::size_t i = k; i < rows.size(); i += columns) column.push_back(rows[i]);
  return column;
}

}  // namespace pinnfleet::report
