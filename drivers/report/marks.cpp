#include "drivers/report/marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <utility>

#include "drivers/report/markup.hpp"

namespace pinnfleet::report {
namespace {

using Pixel = std::complex<double>;

bool has_place(Pixel at) { return std::isfinite(at.real()) && std::isfinite(at.imag()); }

// The data of a <path>.
class Path {
 public:
  void move(Pixel to) { append('M', to); }
  void draw(Pixel to) { append(' ', to); }
  void segment(Pixel from, Pixel to) {
    move(from);
    draw(to);
  }
  void circle(Pixel centre, double radius) {
    move(centre - radius);
    data_ += fmt::format("a{0:g} {0:g} 0 1 0 {1:g} 0a{0:g} {0:g} 0 1 0 -{1:g} 0", radius, 2 * radius);
  }

  [[nodiscard]] std::string element(const Style& style, std::string_view fill, double stroke_width) const {
    if (data_.empty()) return {};
    return fmt::format(R"(<path d="{}" fill="{}" stroke="{}" stroke-width="{:g}"{}{}/>)"
                       "\n",
                       data_, escaped(fill), escaped(style.colour), stroke_width,
                       style.opacity < 1 ? fmt::format(R"( opacity="{:g}")", style.opacity) : "",
                       style.dashed ? R"( stroke-dasharray="5 3")" : "");
  }

 private:
  void append(char command, Pixel at) {
    // Far outside the frame, and still within what viewers draw correctly.
    const auto tenths = [](double pixel) { return std::round(10 * std::clamp(pixel, -1e5, 1e5)) / 10; };
    fmt::format_to(std::back_inserter(data_), "{}{},{}", command, tenths(at.real()), tenths(at.imag()));
  }

  std::string data_;
};

std::vector<Pixel> pixels_of(const std::vector<double>& xs, const std::vector<double>& ys, const Ruler& x,
                             const Ruler& y) {
  std::vector<Pixel> pixels(xs.size());
  for (std::size_t i = 0; i < xs.size(); ++i) pixels[i] = {x.pixel(xs[i]), y.pixel(ys.at(i))};
  return pixels;
}

// Whether the straight way from the first pixel to the last passes close to all between.
bool is_straight(std::span<const Pixel> pixels) {
  constexpr double tolerance = 0.15;
  const Pixel chord = pixels.back() - pixels.front();
  const double length_squared = std::max(std::norm(chord), 1e-12);
  return has_place(chord) && std::ranges::all_of(pixels, [&](Pixel at) {
           const Pixel offset = at - pixels.front();
           const double along = std::clamp((offset * std::conj(chord)).real() / length_squared, 0.0, 1.0);
           return std::norm(offset - along * chord) < tolerance * tolerance;
         });
}

// Leaves out the points that would not show.
std::string line_svg(std::span<const Pixel> pixels, const Style& style) {
  constexpr std::size_t max_stride = 32;
  Path path;
  for (std::size_t i = 0; i < pixels.size();) {
    const bool continues = i > 0 && has_place(pixels[i - 1]);
    if (has_place(pixels[i])) continues ? path.draw(pixels[i]) : path.move(pixels[i]);
    std::size_t stride = 1;
    while (stride < max_stride && i + stride + 1 < pixels.size() && is_straight(pixels.subspan(i, stride + 2))) {
      ++stride;
    }
    i += stride;
  }
  return path.element(style, "none", style.size);
}

std::string points_svg(const std::vector<Pixel>& pixels, const Style& style) {
  const double radius = 2 * style.size;
  Path path;
  for (const Pixel at : pixels) {
    if (!has_place(at)) continue;
    if (style.shape == Style::Shape::cross) {
      for (const Pixel arm : {Pixel(radius, radius), Pixel(radius, -radius)}) path.segment(at - arm, at + arm);
    } else {
      path.circle(at, radius);
    }
  }
  const bool disc = style.shape == Style::Shape::disc;
  return path.element(style, disc ? style.colour : "#fff", disc ? 0 : 1.3);
}

std::string range_svg(const Mark& mark, const std::vector<Pixel>& lows, const std::vector<Pixel>& highs) {
  constexpr double cap = 2.5;
  const bool band = mark.kind == Mark::Kind::band;
  Path path;
  std::vector<Pixel> way_back;
  for (std::size_t i = 0; i < lows.size(); ++i) {
    if (!has_place(lows[i]) || !has_place(highs[i])) continue;
    if (band) {
      way_back.empty() ? path.move(lows[i]) : path.draw(lows[i]);
      way_back.push_back(highs[i]);
    } else {
      path.segment(lows[i], highs[i]);
      for (const Pixel end : {lows[i], highs[i]}) path.segment(end - cap, end + cap);
    }
  }
  std::for_each(way_back.rbegin(), way_back.rend(), [&](Pixel at) { path.draw(at); });
  Style style = mark.style;
  if (band) style.opacity *= 0.2;
  return path.element(style, band ? style.colour : "none", band ? 0 : 0.7 * style.size);
}

std::string arrows_svg(const Mark& mark, const std::vector<Pixel>& pixels, const Ruler& x, const Ruler& y) {
  constexpr double half_length = 5;
  const Pixel barb(-0.7, 0.38);
  Path path;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const Pixel direction(x.pixel(mark.u.at(i)) - x.pixel(0), y.pixel(mark.v.at(i)) - y.pixel(0));
    const Pixel half = half_length * direction / std::abs(direction);
    const Pixel tip = pixels[i] + half;
    if (!has_place(tip)) continue;
    path.segment(pixels[i] - half, tip);
    path.segment(tip + half * barb, tip);
    path.draw(tip + half * std::conj(barb));
  }
  return path.element(mark.style, "none", mark.style.size);
}

std::string cells_svg(const Mark& mark, const std::vector<Pixel>& pixels, const Ruler& x, const Ruler& y) {
  constexpr double font_size = 10;
  const double width = x.pixel(1) - x.pixel(0);
  const double height = y.pixel(0) - y.pixel(1);
  const bool texts_fit = !mark.texts.empty() && height > font_size && std::ranges::all_of(mark.texts, [&](auto& text) {
    return text_width(text, font_size) < width;
  });
  std::string svg;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const double share = mark.v.at(i);
    if (std::isnan(share)) continue;
    const Pixel at = pixels[i];
    svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" stroke="#fff"/>)",
                       at.real() - width / 2, at.imag() - height / 2, width, height, colours::ramp(share));
    if (!texts_fit) continue;
    svg += text_svg(at.real(), at.imag() + 0.35 * font_size, mark.texts.at(i),
                    fmt::format(R"( font-size="{}"{})", font_size, share > 0.6 ? R"( fill="#fff")" : ""));
  }
  return svg;
}

}  // namespace

std::string mark_svg(const Mark& mark, const Ruler& x, const Ruler& y) {
  const std::vector<Pixel> pixels = pixels_of(mark.x, mark.y, x, y);
  switch (mark.kind) {
    case Mark::Kind::line: return line_svg(pixels, mark.style);
    case Mark::Kind::points: return points_svg(pixels, mark.style);
    case Mark::Kind::band:
    case Mark::Kind::intervals: return range_svg(mark, pixels, pixels_of(mark.x, mark.v, x, y));
    case Mark::Kind::arrows: return arrows_svg(mark, pixels, x, y);
    case Mark::Kind::cells: return cells_svg(mark, pixels, x, y);
  }
  return {};
}

std::string text_svg(double x, double y, std::string_view text, std::string_view attributes,
                     std::string_view exponent) {
  const std::string raised =
      exponent.empty() ? "" : fmt::format(R"(<tspan dy="-5" font-size="9">{}</tspan>)", escaped(exponent));
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}"{}>{}{}</text>)"
                     "\n",
                     x, y, attributes, escaped(text), raised);
}

}  // namespace pinnfleet::report
