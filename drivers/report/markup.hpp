// Text for HTML and SVG.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pinnfleet::report {

// Safe in an element and in a quoted attribute. Bytes that XML forbids become U+FFFD.
std::string escaped(std::string_view text);
// At most `characters` of them, the last an ellipsis if some were cut.
std::string shortened(std::string_view text, std::size_t characters);
// An estimate in pixels, for the figures' sans-serif font.
double text_width(std::string_view text, double font_size);
// To three digits: "0.25", "1.2e-05", and a dash for NaN.
std::string rounded(double value);

}  // namespace pinnfleet::report
