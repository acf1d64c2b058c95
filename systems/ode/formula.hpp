// The syntax tree of a formula.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "systems/ode/source.hpp"

namespace pinnfleet::ode {

struct Formula {
  // From `any` on, chains of operands that are joined from the left, in rising precedence: | & < + * ^.
  // `if` and `sum` are calls with three parts.
  enum class Kind : std::uint8_t { number, name, call, negation, any, all, comparison, sum, product, power };

  Kind kind = Kind::number;
  bool grouped = false;  // in parentheses of its own
  char joint = 0;        // the operator before it in a chain; l, g, = and ! stand for <=, >=, == and !=
  Place place = 0;
  std::uint32_t begin = 0, end = 0;  // in its line
  double value = 0;
  std::string name{};  // with its primes
  std::vector<Formula> parts{};
};

// Refuses a formula that XPPAUT would group otherwise than a mathematician, and shows a spelling that both agree on.
void refuse_ambiguity(const Source& source, const Line& line, const Formula& formula);

}  // namespace pinnfleet::ode
