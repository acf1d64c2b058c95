// Initial states drawn at random.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pinnfleet {

constexpr std::int64_t max_drawn_starts = 100'000;

// The states are independent. Each list has one number for all states, or one for each.
struct StartLaw {
  enum class Kind { normal, uniform };

  Kind kind;
  std::vector<double> mean_or_low;
  std::vector<double> sd_or_high;
};

// By the Box-Muller transform.
double standard_normal(std::uint64_t seed, std::uint32_t sequence, std::uint32_t index);

// [start][state]. A larger count extends the same sequence. Throws InputError.
std::vector<double> draw_states(const StartLaw& law, std::size_t states, std::int64_t count, std::uint64_t seed);
// The same as values for the option x0.
std::vector<std::string> draw_starts(const StartLaw& law, std::size_t states, std::int64_t count, std::uint64_t seed);

}  // namespace pinnfleet
