// Figures as plain data, and their drawing as SVG. All text is plain text, and is escaped when it is drawn.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinnfleet::report {

// From Okabe and Ito's palette, whose colours stay distinct for colour-blind readers.
namespace colours {
constexpr const char* ink = "#1a1a1a";
constexpr const char* grey = "#a6a6a6";
constexpr const char* blue = "#0072b2";
constexpr const char* green = "#009e73";
constexpr const char* red = "#d55e00";
// For series without a meaning of their own; they repeat after seven.
std::string series(std::size_t index);
// From pale at 0 to dark blue at 1.
std::string ramp(double share);
}  // namespace colours

struct Scale {
  std::string label{};
  bool log = false;
  // An end that is NaN follows the marks.
  double low = NAN;
  double high = NAN;
  // If there are any, the coordinate k stands for names[k].
  std::vector<std::string> names{};
};

struct Style {
  enum class Shape { disc, ring, cross };

  std::string colour = colours::blue;
  std::string label{};  // the figure's legend lists each label once
  double size = 1.5;    // a line's width in pixels; a point's radius is twice that
  double opacity = 1;
  bool dashed = false;
  Shape shape = Shape::disc;
  bool sets_range = true;  // whether the scales stretch to hold the mark; else it is clipped
};

// What is not finite, or on a log scale not positive, is left out, and breaks a line.
struct Mark {
  enum class Kind {
    line,       // through (x, y)
    points,     // at (x, y)
    band,       // between (x, y) and (x, v)
    intervals,  // error bars from (x, y) to (x, v)
    arrows,     // at (x, y) in the direction (u, v), all of one length
    cells,      // a heat map on scales with names: at (x, y) the share v, from 0 to 1, and its text
  };

  Kind kind;
  Style style{};
  std::vector<double> x{}, y{}, u{}, v{};
  std::vector<std::string> texts{};
};

struct Plot {
  std::string title{};
  Scale x{}, y{};
  std::vector<Mark> marks{};  // drawn in order

  void line(std::vector<double> xs, std::vector<double> ys, Style style = {});
  void points(std::vector<double> xs, std::vector<double> ys, Style style = {});
  void band(std::vector<double> xs, std::vector<double> lows, std::vector<double> highs, Style style = {});
  void intervals(std::vector<double> xs, std::vector<double> lows, std::vector<double> highs, Style style = {});
};

struct Figure {
  std::vector<Plot> panels{};  // row after row
  std::size_t columns = 3;     // at most
  double width = 250;          // of a panel's frame, in pixels
  double height = 180;
  // Every panel then has the range that holds them all.
  bool share_x = false;
  bool share_y = false;
  bool share_y_in_rows = false;
  std::string ramp_label{};  // if set, a bar shows colours::ramp from 0 to 100%
};

// `id` tells apart the figures of one page, and consists of letters, digits and hyphens.
std::string to_svg(const Figure& figure, std::string_view id);

// Column k of a table stored row after row.
std::vector<double> column_of(std::span<const double> rows, std::size_t columns, std::size_t k);

}  // namespace pinnfleet::report
