// Simplification, derivatives and the compiler, through formulas whose values are known otherwise.
#include <functional>
#include <numbers>
#include <random>

#include "tests/systems/support.hpp"

namespace pinnfleet::test {
namespace {

struct RandomFormula {
  std::string text;
  std::function<double(const Values&)> value;  // of t, x, y, z
};

// Later formulas are made of earlier ones, so that much is shared and many signs meet.
std::vector<RandomFormula> random_formulas(std::mt19937& random) {
  std::vector<RandomFormula> pool = {{"a", [](const Values&) { return 0.7; }},
                                     {"2", [](const Values&) { return 2.0; }},
                                     {"1", [](const Values&) { return 1.0; }}};
  for (int k = 0; k < 4; ++k) pool.push_back({std::string(1, "txyz"[k]), [k](const Values& u) { return u[k]; }});
  const std::vector<std::pair<std::string, double (*)(double, double)>> rules = {
      {"A+B", [](double a, double b) { return a + b; }},
      {"A-B", [](double a, double b) { return a - b; }},
      {"-A-B", [](double a, double b) { return -a - b; }},
      {"A*B", [](double a, double b) { return a * b; }},
      {"-A*B", [](double a, double b) { return -a * b; }},
      {"A*B-A", [](double a, double b) { return a * b - a; }},
      {"-A/(2+B^2)", [](double a, double b) { return -a / (2 + b * b); }},
      {"tanh(A)^3-B", [](double a, double b) { return std::pow(std::tanh(a), 3) - b; }},
      {"sin(-A)*cos(-B)", [](double a, double b) { return std::sin(-a) * std::cos(-b); }},
      {"A/(3-exp(sin(B))/2)", [](double a, double b) { return a / (3 - std::exp(std::sin(b)) / 2); }},
      {"A/(1+2*exp(-sin(B)))", [](double a, double b) { return a / (1 + 2 * std::exp(-std::sin(b))); }},
      {"(1+A^2)^(-1.5)", [](double a, double) { return std::pow(1 + a * a, -1.5); }},
      {"max(A,B+.01)", [](double a, double b) { return std::max(a, b + .01); }},
      {"min(-A,.3)", [](double a, double) { return std::min(-a, .3); }},
      {"if(A<=.2)then(-B)else(A*B)", [](double a, double b) { return a <= .2 ? -b : a * b; }},
      {"abs(A-.1)*heav(.4-B)", [](double a, double b) { return b <= .4 ? std::abs(a - .1) : 0; }},
  };
  while (pool.size() < 19) {
    const auto& [pattern, rule] = rules[random() % rules.size()];
    const RandomFormula a = pool[random() % pool.size()];
    const RandomFormula b = pool[random() % pool.size()];
    std::string text;
    for (const char c : pattern) text += c == 'A' || c == 'B' ? "(" + (c == 'A' ? a : b).text + ")" : std::string(1, c);
    pool.push_back({text, [a, b, f = rule](const Values& u) { return f(a.value(u), b.value(u)); }});
  }
  return {pool.end() - 3, pool.end()};
}

TEST(Symbolic, RandomFormulasKeepTheirValuesAndHaveTheRightDerivatives) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-1.5, 1.5);
  for (int trial = 0; trial < 400; ++trial) {
    const auto formulas = random_formulas(random);
    const Model model =
        model_of("par a=.7\nx'=" + formulas[0].text + "\ny'=" + formulas[1].text + "\nz'=" + formulas[2].text);
    const Values point = {uniform(random), uniform(random), uniform(random), uniform(random)};
    const Values f = rates(model, point);
    const Values jacobian = run(jacobian_program(model), {0.7}, point);
    for (std::size_t i = 0; i < 3; ++i) {
      ASSERT_NEAR(f[i], formulas[i].value(point), 1e-12 * (1 + std::abs(f[i]))) << formulas[i].text;
      for (std::size_t j = 0; j < 3; ++j) {
        const double expected = slope(formulas[i].value, point, 1 + j, 1e-6);
        ASSERT_NEAR(jacobian[3 * i + j], expected, 1e-7 * (1 + std::abs(expected))) << formulas[i].text;
      }
    }
  }
}

TEST(Symbolic, EveryFunctionHasItsValueAndDerivative) {
  const double x = 0.6;
  const std::vector<std::pair<std::string, double>> cases = {{"tan(x)", std::tan(x)},
                                                             {"asin(x)", std::asin(x)},
                                                             {"acos(x)", std::acos(x)},
                                                             {"atan(x)", std::atan(x)},
                                                             {"sinh(x)", std::sinh(x)},
                                                             {"cosh(x)", std::cosh(x)},
                                                             {"erf(x)", std::erf(x)},
                                                             {"erfc(x)", std::erfc(x)},
                                                             {"ln(x)", std::log(x)},
                                                             {"log(x)", std::log(x)},
                                                             {"log10(x)", std::log10(x)},
                                                             {"sqrt(x)", std::sqrt(x)},
                                                             {"x^x", std::pow(x, x)},
                                                             {"x**.3", std::pow(x, .3)},
                                                             {"2^x", std::pow(2, x)},
                                                             {"x^13", std::pow(x, 13)},
                                                             {"(-x)^-3", std::pow(-x, -3)},
                                                             {"(1-x)^2.5", std::pow(1 - x, 2.5)},
                                                             {"atan2(x,-x^2)", std::atan2(x, -x * x)},
                                                             {"mod(9*x,2)", 1.4},
                                                             {"x*flr(-x)+ceil(x)", 1 - x},
                                                             {"x*sign(-x)", -x},
                                                             {"lgamma(x)", std::log(std::tgamma(x))},
                                                             {"lgamma(-4*x)", std::log(-std::tgamma(-4 * x))},
                                                             {"lgamma(50*x)", std::log(std::tgamma(30))},
                                                             {"besselj(0,x)", std::cyl_bessel_j(0, x)},
                                                             {"bessely(2,x)", std::cyl_neumann(2, x)}};
  for (const auto& [formula, value] : cases) {
    const Model model = model_of("x'=" + formula);
    EXPECT_NEAR(rates(model, {0, x})[0], value, 1e-13 * (1 + std::abs(value))) << formula;
    const double expected = slope([&](const Values& u) { return rates(model, u)[0]; }, {0, x}, 1);
    EXPECT_NEAR(run(jacobian_program(model), {}, {0, x})[0], expected, 1e-9 * (1 + std::abs(expected))) << formula;
  }
}

TEST(Symbolic, DerivativesAreFiniteWhereTheTrueOnesAre) {
  const std::vector<std::tuple<std::string, double, double>> cases = {
      {"x^2", 0, 0},
      {"x^1.5", 0, 0},
      {"x^40", -1, -40},
      {"x^three", -2, 12},
      {"x^three", 0, 0},
      {"x^zero", 0, 0},
      {"zero^x", 2, 0},
      {"max(x,0)^.5", -1, 0},
      {"x+if(x>0)then(ln(x))else(3*x)", 0, 4},
      {"if(x>0)then(if(x>1)then(sqrt(x-1))else(sqrt(x)))else(sin(x))", 0.25, 1},
      {"1/(1+exp(-x))", -800, 0},
      {"1/(1+three*exp(x))", 800, 0}};
  for (const auto& [formula, x, expected] : cases) {
    const Model model = model_of("par three=3, zero=0\nx'=" + formula);
    EXPECT_DOUBLE_EQ(run(jacobian_program(model), {3, 0}, {0, x})[0], expected) << formula;
  }
}

TEST(Symbolic, ProductsAndSignsAreFusedIntoSums) {
  EXPECT_EQ(rate_program(model_of("x'=-(x*y-y)\ny'=-(-x)*t-y")).code.size(), 2);
}

TEST(Symbolic, ALongChainNeedsNoDeepStack) {
  const Model model = model_of("q0=x\nq[1..100000]=q[j-1]*1.00001\nx'=q100000");
  const Program jacobian = jacobian_program(model);
  EXPECT_NEAR(run(jacobian, {}, {0, 1})[0], std::pow(1.00001, 100000), 1e-9);
  EXPECT_LE(rate_program(model).slots, 2);
}

}  // namespace
}  // namespace pinnfleet::test
