#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "kernels/run.hpp"

namespace pinnfleet {

// A run's history in a fixed number of bytes.
class StoredHistory {
 public:
  StoredHistory() = default;
  explicit StoredHistory(std::span<const LossSample> history) : count_(history.size()) {
    for (std::size_t i = 0; i < count_; ++i) samples_.at(i) = history[i];
  }

  [[nodiscard]] std::span<const LossSample> samples() const {
    return std::span(samples_).first(std::min(count_, samples_.size()));
  }

 private:
  std::size_t count_ = 0;
  std::array<LossSample, max_history> samples_{};
};

}  // namespace pinnfleet
