#include "engine/starts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "kernels/random.hpp"
#include "systems/input_error.hpp"

namespace pinnfleet {
namespace {

std::vector<double> for_each_state(std::vector<double> values, std::size_t states) {
  if (values.size() == 1) values.resize(states, double(values[0]));
  if (values.size() != states) {
    throw InputError(
        fmt::format("the law lists {} values; give one, or one for each of the {} states", values.size(), states));
  }
  return values;
}

}  // namespace

double standard_normal(std::uint64_t seed, std::uint32_t sequence, std::uint32_t index) {
  const std::array<float, 4> u = uniform_block(seed, RandomStream::starts, sequence, index);
  return std::sqrt(-2 * std::log(double(u[0]))) * std::cos(2 * std::numbers::pi * u[1]);
}

std::vector<double> draw_states(const StartLaw& law, std::size_t states, std::int64_t count, std::uint64_t seed) {
  const bool normal = law.kind == StartLaw::Kind::normal;
  const std::vector<double> a = for_each_state(law.mean_or_low, states);
  const std::vector<double> b = for_each_state(law.sd_or_high, states);
  for (std::size_t k = 0; k < states; ++k) {
    if (b[k] < (normal ? 0 : a[k])) throw InputError(normal ? "'sd' is below 0" : "'high' is below 'low'");
  }
  std::vector<double> starts;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < states; ++k) {
      starts.push_back(a[k] + (normal ? b[k] * standard_normal(seed, i, k)
                                      : (b[k] - a[k]) * uniform_block(seed, RandomStream::starts, i, k)[0]));
    }
  }
  return starts;
}

std::vector<std::string> draw_starts(const StartLaw& law, std::size_t states, std::int64_t count, std::uint64_t seed) {
  const std::vector<double> drawn = draw_states(law, states, count, seed);
  std::vector<std::string> starts;
  for (std::size_t first = 0; first < drawn.size(); first += states) {
    // Twelve digits hide the last bits, in which math libraries differ.
    starts.push_back(fmt::format("{:.12g}", fmt::join(&drawn[first], &drawn[first] + states, ",")));
  }
  return starts;
}

}  // namespace pinnfleet
