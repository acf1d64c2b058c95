// The layout of a figure: panels with their frames and ticks, a legend and a colour bar.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "drivers/report/marks.hpp"
#include "drivers/report/markup.hpp"
#include "drivers/report/plot.hpp"
#include "drivers/report/ruler.hpp"

namespace pinnfleet::report {
namespace {

constexpr double tick_font = 12;
constexpr double label_font = 13;
constexpr double line_height = 16;
constexpr double tick_length = 3.5;
constexpr double right_margin = 18;
constexpr double bottom_margin = 46;
constexpr double bar_room = 68;
constexpr std::size_t max_title_lines = 3;
constexpr std::string_view left_aligned = R"( text-anchor="start")";

std::string fitted(std::string_view text, double pixels) {
  return shortened(text, static_cast<std::size_t>(pixels / text_width("x", label_font)));
}

// Breaks between words.
std::vector<std::string> title_lines(std::string_view title, double pixels) {
  std::vector<std::string> lines;
  while (!title.empty()) {
    std::size_t end = title.size();
    while (lines.size() + 1 < max_title_lines && text_width(title.substr(0, end), label_font) > pixels) {
      const std::size_t comma = title.rfind(", ", end - 2);
      const std::size_t blank = comma != std::string_view::npos ? comma + 1 : title.rfind(' ', end - 1);
      if (blank == std::string_view::npos || blank == 0) break;
      end = blank;
    }
    lines.push_back(fitted(title.substr(0, end), pixels));
    title.remove_prefix(std::min(end + 1, title.size()));
  }
  return lines;
}

std::string upright_text(double x, double y, std::string_view text) {
  return text_svg(0, 0, text, fmt::format(R"svg( transform="translate({:.1f} {:.1f}) rotate(-90)")svg", x, y));
}

std::string shifted(double x, double y, std::string_view svg) {
  return fmt::format("<g transform=\"translate({:.1f} {:.1f})\">\n{}</g>\n", x, y, svg);
}

Ruler ruler_of(const Figure& figure, const Plot& panel, bool horizontal) {
  const Scale& scale = horizontal ? panel.x : panel.y;
  const auto row_of = [&](const Plot& plot) { return (&plot - figure.panels.data()) / figure.columns; };
  Extent extent;
  for (const Plot& plot : figure.panels) {
    const bool shared =
        horizontal ? figure.share_x : figure.share_y || (figure.share_y_in_rows && row_of(plot) == row_of(panel));
    if (!shared && &plot != &panel) continue;
    for (const Mark& mark : plot.marks) {
      if (!mark.style.sets_range) continue;
      extent.add(horizontal ? mark.x : mark.y, scale.log);
      if (!horizontal && (mark.kind == Mark::Kind::band || mark.kind == Mark::Kind::intervals)) {
        extent.add(mark.v, scale.log);
      }
    }
  }
  return horizontal ? Ruler(scale, extent, 0, figure.width) : Ruler(scale, extent, figure.height, 0);
}

// Its origin is the top left corner of its frame.
class Panel {
 public:
  Panel(const Figure& figure, const Plot& plot)
      : plot_(&plot),
        width_(figure.width),
        height_(figure.height),
        x_(ruler_of(figure, plot, true)),
        y_(ruler_of(figure, plot, false)),
        title_(title_lines(plot.title, width_ + 2 * right_margin)) {}

  [[nodiscard]] double top_margin() const { return 9 + line_height * double(title_.size()); }
  [[nodiscard]] double left_margin() const {
    double widest = 0;
    for (const Tick& tick : y_.ticks(false, tick_font)) {
      widest = std::max(widest, text_width(tick.text + tick.exponent, tick_font));
    }
    return 30 + widest;
  }

  [[nodiscard]] std::string svg(std::string_view id) const {
    std::string svg = fmt::format("<g clip-path=\"url(#{}-frame)\">\n", id);
    for (const Mark& mark : plot_->marks) svg += mark_svg(mark, x_, y_);
    svg += "</g>\n" + frame_svg();
    for (std::size_t i = 0; i < title_.size(); ++i) {
      svg += text_svg(width_ / 2, -7 - line_height * double(title_.size() - 1 - i), title_[i]);
    }
    return svg + text_svg(width_ / 2, height_ + 34, fitted(plot_->x.label, width_)) +
           upright_text(14 - left_margin(), height_ / 2, fitted(plot_->y.label, height_ + bottom_margin));
  }

 private:
  [[nodiscard]] std::string frame_svg() const {
    std::string lines = fmt::format("M0 0H{:g}V{:g}H0Z", width_, height_);
    std::string texts;
    for (const Tick& tick : x_.ticks(true, tick_font)) {
      lines += fmt::format("M{:.1f} {:g}v{}", tick.pixel, height_, tick_length);
      texts += text_svg(tick.pixel, height_ + 17, tick.text, "", tick.exponent);
    }
    for (const Tick& tick : y_.ticks(false, tick_font)) {
      lines += fmt::format("M0 {:.1f}h-{}", tick.pixel, tick_length);
      texts += text_svg(-6, tick.pixel + 4, tick.text, R"( text-anchor="end")", tick.exponent);
    }
    return fmt::format(R"(<path d="{}" fill="none" stroke="#444" stroke-width="0.8"/><g font-size="{}">{}</g>)", lines,
                       tick_font, texts);
  }

  const Plot* plot_;
  double width_;
  double height_;
  Ruler x_;
  Ruler y_;
  std::vector<std::string> title_;
};

// A small specimen of the mark, around the origin.
std::string specimen_svg(const Mark& mark) {
  Mark specimen{mark.kind, mark.style, {0}, {0}, {1}, {0}};
  specimen.style.opacity = 1;
  if (mark.kind == Mark::Kind::line) specimen = {mark.kind, specimen.style, {-10, 10}, {0, 0}};
  if (mark.kind == Mark::Kind::band) specimen = {mark.kind, specimen.style, {-10, 10}, {-5, -5}, {}, {5, 5}};
  if (mark.kind == Mark::Kind::intervals) specimen = {mark.kind, specimen.style, {0}, {-5}, {}, {5}};
  const Ruler identity({.low = 0, .high = 1}, {}, 0, 1);
  return mark_svg(specimen, identity, identity);
}

struct Legend {
  std::string svg;
  double height = 0;
};

// The first mark with each label: of lines, then of points, and so on.
std::vector<const Mark*> labelled_marks(const Figure& figure) {
  std::vector<const Mark*> marks;
  std::set<std::string_view> labels = {""};
  for (const Plot& plot : figure.panels) {
    for (const Mark& mark : plot.marks) {
      if (labels.insert(mark.style.label).second) marks.push_back(&mark);
    }
  }
  std::ranges::stable_sort(marks, {}, [](const Mark* mark) { return std::pair(mark->kind, mark->style.dashed); });
  return marks;
}

// In rows, each of them centred.
Legend legend_of(const Figure& figure, double width) {
  constexpr double specimen_room = 26;
  constexpr double gap = 12;
  Legend legend;

  std::string row;
  double x = 0;
  const auto end_row = [&] {
    legend.svg += shifted((width - x + gap) / 2, legend.height + 6, row);
    legend.height += line_height + 3;
    row.clear();
    x = 0;
  };
  for (const Mark* mark : labelled_marks(figure)) {
    const std::string label = fitted(mark->style.label, width - specimen_room);
    const double room = specimen_room + 0.9 * text_width(label, label_font) + gap;
    if (x > 0 && x + room > width) end_row();
    row += shifted(x + 10, 0, specimen_svg(*mark)) + text_svg(x + specimen_room, 4, label, left_aligned);
    x += room;
  }
  if (x > 0) end_row();
  return legend;
}

std::string colour_bar_svg(const Figure& figure, std::string_view id) {
  constexpr double width = 10;
  std::string stops;
  std::string ticks;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    stops += fmt::format(R"(<stop offset="{}" stop-color="{}"/>)", share, colours::ramp(share));
    ticks += text_svg(width + 4, figure.height * (1 - share) + 4, fmt::format("{}%", 100 * share), left_aligned);
  }
  return fmt::format(R"svg(<linearGradient id="{0}-ramp" x1="0" y1="1" x2="0" y2="0">{1}</linearGradient>)svg"
                     R"svg(<rect width="{2}" height="{3}" fill="url(#{0}-ramp)" stroke="#444" stroke-width="0.8"/>)svg"
                     R"svg(<g font-size="{4}">{5}</g>{6})svg",
                     id, stops, width, figure.height, tick_font, ticks,
                     upright_text(bar_room - 9, figure.height / 2, figure.ramp_label));
}

}  // namespace

std::string to_svg(const Figure& figure, std::string_view id) {
  std::vector<Panel> panels;
  double left = 0;
  double top = 0;
  for (const Plot& plot : figure.panels) {
    const Panel& panel = panels.emplace_back(figure, plot);
    left = std::max(left, panel.left_margin());
    top = std::max(top, panel.top_margin());
  }
  const std::size_t columns = std::max<std::size_t>(std::min(figure.columns, panels.size()), 1);
  const std::size_t rows = (panels.size() + columns - 1) / columns;
  const double across = left + figure.width + right_margin;
  const double down = top + figure.height + bottom_margin;

  std::string body;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const std::size_t row = i / columns;
    body += shifted(across * double(i % columns) + left, down * double(row) + top, panels[i].svg(id));
  }
  double width = across * double(columns);
  if (!figure.ramp_label.empty()) {
    body += shifted(width, top, colour_bar_svg(figure, id));
    width += bar_room;
  }
  const Legend legend = legend_of(figure, width);
  body += shifted(0, down * double(rows), legend.svg);

  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, sans-serif" font-size="{2}" text-anchor="middle" fill="{3}" )"
      R"(stroke-linejoin="round"><rect width="100%" height="100%" fill="#fff"/>)"
      R"(<clipPath id="{4}-frame"><rect width="{5:g}" height="{6:g}"/></clipPath>)"
      "\n{7}</svg>\n",
      width, down * double(rows) + legend.height, label_font, colours::ink, id, figure.width, figure.height, body);
}

}  // namespace pinnfleet::report
