#include "tests/kernels/operations.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/kernels/backend_suite.hpp"

namespace pinnfleet::suite {
namespace {

double rounded(double value, Precision precision) {
  return precision == Precision::f32 ? static_cast<float>(value) : value;
}

// test_table() in closed form: two straight lines that meet at (1, 5).
double table_value(double x) { return x < 1 ? 3 + 2 * x : 5.5 - 0.5 * x; }
double table_slope(double x) {
  if (std::isnan(x)) return x;
  return x < 1 ? 2 : -0.5;
}

}  // namespace

std::vector<double> test_table() { return {3, -1, 3, 1, 5, 4}; }

std::vector<Operation> operations() {
  using D = double;
  return {{Op::copy, "copy", 1, [](D a, D, D) { return a; }},
          {Op::neg, "neg", 1, [](D a, D, D) { return -a; }},
          {Op::abs, "abs", 1, [](D a, D, D) { return std::abs(a); }},
          {Op::floor, "floor", 1, [](D a, D, D) { return std::floor(a); }},
          {Op::sqrt, "sqrt", 1, [](D a, D, D) { return std::sqrt(a); }},
          {Op::exp, "exp", 1, [](D a, D, D) { return std::exp(a); }},
          {Op::log, "log", 1, [](D a, D, D) { return std::log(a); }},
          {Op::sin, "sin", 1, [](D a, D, D) { return std::sin(a); }},
          {Op::cos, "cos", 1, [](D a, D, D) { return std::cos(a); }},
          {Op::tanh, "tanh", 1, [](D a, D, D) { return std::tanh(a); }},
          {Op::add, "add", 2, [](D a, D b, D) { return a + b; }},
          {Op::sub, "sub", 2, [](D a, D b, D) { return a - b; }},
          {Op::mul, "mul", 2, [](D a, D b, D) { return a * b; }},
          {Op::div, "div", 2, [](D a, D b, D) { return a / b; }},
          {Op::less, "less", 2, [](D a, D b, D) { return D(a < b); }},
          {Op::less_equal, "less_equal", 2, [](D a, D b, D) { return D(a <= b); }},
          {Op::equal, "equal", 2, [](D a, D b, D) { return D(a == b); }},
          {Op::mul_add, "mul_add", 3, [](D a, D b, D c) { return a * b + c; }},
          {Op::mul_sub, "mul_sub", 3, [](D a, D b, D c) { return a * b - c; }},
          {Op::neg_mul_add, "neg_mul_add", 3, [](D a, D b, D c) { return c - a * b; }},
          {Op::select, "select", 3, [](D a, D b, D c) { return a != 0 ? b : c; }},
          {Op::tan, "tan", 1, [](D a, D, D) { return std::tan(a); }},
          {Op::asin, "asin", 1, [](D a, D, D) { return std::asin(a); }},
          {Op::acos, "acos", 1, [](D a, D, D) { return std::acos(a); }},
          {Op::atan, "atan", 1, [](D a, D, D) { return std::atan(a); }},
          {Op::sinh, "sinh", 1, [](D a, D, D) { return std::sinh(a); }},
          {Op::cosh, "cosh", 1, [](D a, D, D) { return std::cosh(a); }},
          {Op::erf, "erf", 1, [](D a, D, D) { return std::erf(a); }},
          {Op::erfc, "erfc", 1, [](D a, D, D) { return std::erfc(a); }},
          {Op::atan2, "atan2", 2, [](D a, D b, D) { return std::atan2(a, b); }},
          {Op::pow, "pow", 2, [](D a, D b, D) { return std::pow(a, b); }},
          {Op::table, "table", 1, [](D a, D, D) { return table_value(a); }},
          {Op::table_slope, "table_slope", 1, [](D a, D, D) { return table_slope(a); }}};
}

std::vector<Arguments> arguments_for(const Operation& operation, Precision precision, int count) {
  const bool single = precision == Precision::f32;
  const double largest = single ? FLT_MAX : DBL_MAX;
  const double smallest = single ? FLT_MIN : DBL_MIN;
  std::vector<Arguments> list;
  const auto add = [&](double a, double b, double c) {
    list.push_back({rounded(a, precision), rounded(b, precision), rounded(c, precision)});
  };
  const std::array<double, 7> special = {0, 1, -2, 0.5, INFINITY, -INFINITY, NAN};
  for (std::size_t i = 0; i < special.size(); ++i) {
    for (std::size_t j = 0; j < (operation.arity == 1 ? 1 : special.size()); ++j) {
      add(special[i], special[j], special[(i + 2 * j + 1) % special.size()]);
    }
  }
  if (count == 0) return list;
  if (operation.arity == 1) {
    for (const double edge : {largest, smallest, std::log(largest) - 0.01, std::log(largest) + 0.01,
                              std::log(smallest) + 0.01, 1 + 0x1p-20, std::numbers::pi, 39001.0, 180.0}) {
      add(edge, 0, 0);
      add(-edge, 0, 0);
    }
  }
  // A third each: any magnitude, moderate ones, and those near 1. Three arguments have a product that stays finite.
  std::mt19937 random(static_cast<unsigned>(operation.op));
  std::uniform_real_distribution<double> unit(-1, 1);
  const std::array<double, 3> octaves = {-std::log2(smallest) / (operation.arity == 3 ? 2 : 1), 20, 3};
  for (int i = 0; i < count; ++i) {
    Arguments drawn{};
    for (double& value : drawn) {
      value = std::exp2(octaves[i % 3] * unit(random));
      if (unit(random) < 0) value = -value;
    }
    add(drawn[0], drawn[1], drawn[2]);
  }
  return list;
}

void expect_matches_libm(const Operation& operation, Precision precision, const Arguments& arguments, double actual) {
  const auto [a, b, c] = arguments;
  const bool single = precision == Precision::f32;
  const double expected = rounded(operation.exact(a, b, c), precision);
  double scale = std::abs(expected);
  // Without a fused multiply-add the product is rounded. Near a zero of sin or cos, so is the reduced argument.
  if (operation.arity == 3 && operation.op != Op::select) scale += std::abs(a * b);
  if (operation.op == Op::sin || operation.op == Op::cos) scale = std::max(scale, std::min(std::abs(a), 1.0) / 8);
  if (operation.op == Op::table) scale += 1;
  const double allowed = 8 * (single ? FLT_EPSILON : DBL_EPSILON) * scale + (single ? FLT_MIN : DBL_MIN);
  const bool matches = std::isfinite(expected) ? std::abs(actual - expected) <= allowed
                                               : actual == expected || (std::isnan(actual) && std::isnan(expected));
  EXPECT_TRUE(matches) << std::setprecision(17) << operation.name << '(' << a << ", " << b << ", " << c << ") is "
                       << actual << ", not " << expected;
}

namespace {

// Gives op(uniforms 1 to 3) as the residual, and zeros for the rest.
Program program_of(const Operation& operation) {
  const Instruction instruction = {operation.op, 0, ~1, operation.arity > 1 ? ~2 : 0, operation.arity > 2 ? ~3 : 0};
  return {3, 4, 3, {instruction, {Op::copy, 1, ~4, 0, 0}}, {0}, test_table(), {0, 1, 1, 1}};
}

// A run of no steps on one point reports one result of its program.
TEST_P(BackendTest, OperationsMatchLibm) {
  const std::vector<Operation> all = operations();
  Problem problem{{1, 1, 1}, 1, 1, Sampler::grid, Evaluation::direct, GetParam().precision, program_of(all[0]), {}, {}};
  std::vector<Run> runs;
  for (const Operation& operation : all) {
    for (const auto& [a, b, c] : arguments_for(operation, problem.precision, sized(90, 0))) {
      auto& run = runs.emplace_back();
      run.settings.penalty = static_cast<int>(problem.penalised.size());
      run.uniforms = {0, a, b, c};
      run.weights.resize(problem.network.weight_count());
    }
    problem.penalised.push_back(program_of(operation));
  }
  const auto results = train_all(backend(), problem, runs);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::vector<double>& given = runs[i].uniforms;
    expect_matches_libm(all[runs[i].settings.penalty], problem.precision, {given[1], given[2], given[3]},
                        results[i].history.at(0).residual);
  }
}

}  // namespace
}  // namespace pinnfleet::suite
