#include "drivers/cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace pinnfleet::cli {

std::string duration_text(double seconds) {
  if (seconds < 59.5) return fmt::format("{:.{}f} s", seconds, seconds < 9.95 ? 1 : 0);
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

ProgressDisplay::ProgressDisplay() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressDisplay::~ProgressDisplay() {
  if (on_terminal_ && first_share_) std::fputs("\r\033[K", stderr);
}

void ProgressDisplay::show(const v1::Progress& progress) {
  constexpr int bar_width = 24;
  // A verdict counts as a step, so that a job of no steps moves too.
  const double share = double(progress.steps_done + progress.runs_done) / double(progress.steps + progress.runs);
  if (!first_share_) {
    first_share_ = share;
    watch_ = {};
    next_seconds_ = on_terminal_ ? 0 : 2;
  }
  const double elapsed = watch_.seconds();
  if (elapsed < next_seconds_) return;
  // In a log, the lines grow rarer as the job goes on.
  next_seconds_ = elapsed + (on_terminal_ ? 0.1 : std::clamp(elapsed / 2, 5.0, 300.0));

  std::string text = fmt::format("{:3.0f}%  {}/{} runs", std::floor(100 * share), progress.runs_done, progress.runs);
  if (share > *first_share_)
    text += fmt::format("  {} left", duration_text(elapsed * (1 - share) / (share - *first_share_)));
  const std::string bar(static_cast<std::size_t>(share * bar_width), '#');
  // Unlike fmt::print, this does not throw: a lost terminal must not end the job.
  std::fputs((on_terminal_ ? fmt::format("\r[{:-<{}}] {}\033[K", bar, bar_width, text) : text + '\n').c_str(), stderr);
}

}  // namespace pinnfleet::cli
