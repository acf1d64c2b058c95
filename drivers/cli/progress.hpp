// Progress on standard error: a bar on a terminal, sparse lines elsewhere.
#pragma once

#include <optional>
#include <string>

#include "engine/stopwatch.hpp"
#include "pinnfleet/common.hpp"

namespace pinnfleet::cli {

// "4.2 s", "3 min 05 s", "2 h 10 min"
std::string duration_text(double seconds);

class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  // Clears the bar.
  ~ProgressDisplay();

  void show(const v1::Progress& progress);

 private:
  bool on_terminal_;
  std::optional<double> first_share_;  // what was done before this sitting
  Stopwatch watch_;
  double next_seconds_ = 0;
};

}  // namespace pinnfleet::cli
