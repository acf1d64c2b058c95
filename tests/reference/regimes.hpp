// The losses of the regime methods on the forced Duffing oscillator, written plainly from their formulas.
#pragma once

#include <vector>

#include "kernels/regimes/learner.hpp"
#include "tests/reference/numbers.hpp"

namespace pinnfleet::oracle {

// x'' = -0.3·x' + x - x³ + F0·cos(1.2·t) from t = 0, with x and x' observed.
struct RegimeCase {
  regimes::Design design;
  regimes::Dataset data;
  regimes::Objective objective;
  bool sobolev = false;  // fits x' too, and outputs 1 and 2 to x' and x''
};

struct RegimeTerms {
  Dual<double> loss;  // that the phase minimises
  double residual = 0;
  double data_error = 0;
  std::vector<double> codes;   // [trajectory][entry]
  std::vector<double> states;  // [trajectory][sample][state]
};

// Over every sample of every training trajectory. The slope is along `direction`.
RegimeTerms regime_terms(const RegimeCase& problem, regimes::Phase phase, const std::vector<double>& weights,
                         const std::vector<double>& direction);

}  // namespace pinnfleet::oracle
