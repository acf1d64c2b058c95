// The SVG elements of a panel's marks and texts.
#pragma once

#include <string>
#include <string_view>

#include "drivers/report/plot.hpp"
#include "drivers/report/ruler.hpp"

namespace pinnfleet::report {

std::string mark_svg(const Mark& mark, const Ruler& x, const Ruler& y);
// `attributes` is markup; `text` is not.
std::string text_svg(double x, double y, std::string_view text, std::string_view attributes = "",
                     std::string_view exponent = "");

}  // namespace pinnfleet::report
