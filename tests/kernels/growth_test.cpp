// Op::growth against LAPACK, and against matrices built from a known spectrum.
#include <gtest/gtest.h>

#include <cfloat>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>

#include "kernels/cpu/backend.hpp"
#include "kernels/math/needs.hpp"
#include "tests/reference/eigenvalues.hpp"
#include "tests/reference/growth_program.hpp"

namespace pinnfleet {
namespace {

#include "kernels/math/scalar.hpp"

#include "kernels/math/growth.hpp"

using oracle::Growth;
using Matrix = std::vector<double>;  // by rows

struct Lane {
  double gate;
  Matrix matrix;
};

// With a stride, and with NaN in the workspace.
template <class Real>
std::vector<Growth> one_by_one(int n, const std::vector<Lane>& lanes) {
  constexpr std::size_t stride = 2;
  std::vector<Growth> results;
  for (const Lane& lane : lanes) {
    std::vector<Real> block(growth_slots(n) * stride, NAN);
    block[0] = Real(lane.gate);
    for (int k = 0; k < n * n; ++k) block[(k + 1) * stride] = Real(lane.matrix[k]);
    unstable_growth(block.data(), stride, n);
    results.push_back({block[0], {}});
    for (int k = 0; k < n * n; ++k) results.back().gradient.push_back(block[(k + 1) * stride]);
  }
  return results;
}

std::vector<Growth> in_simd_lanes(int n, const std::vector<Lane>& lanes) {
  std::vector<double> numbers;
  for (int k = 0; k <= n * n; ++k) {
    for (const Lane& lane : lanes) numbers.push_back(k == 0 ? lane.gate : lane.matrix[k - 1]);
  }
  std::vector<double> outputs(numbers.size());
  cpu::evaluate_program(oracle::growth_program(n), {}, lanes.size(), numbers, outputs);
  std::vector<Growth> results(lanes.size());
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    results[i].value = outputs[i];
    for (int k = 1; k <= n * n; ++k) results[i].gradient.push_back(outputs[k * lanes.size() + i]);
  }
  return results;
}

double norm(const Matrix& a) { return std::sqrt(std::inner_product(a.begin(), a.end(), a.begin(), 0.0)); }

double distance(Matrix a, const Matrix& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return norm(a);
}

struct Form {
  const char* name;
  double epsilon;
  std::vector<Growth> (*evaluate)(int n, const std::vector<Lane>& lanes);
};

std::ostream& operator<<(std::ostream& stream, const Form& form) { return stream << form.name; }

class GrowthTest : public testing::TestWithParam<std::tuple<Form, int>> {
 protected:
  static constexpr int cases = 40;

  const Form form = std::get<0>(GetParam());
  const int n = std::get<1>(GetParam());

  double normal() { return std::normal_distribution<double>()(random_); }

  // Exact in float32.
  Matrix random_matrix() {
    Matrix a(std::size_t(n) * n);
    for (double& entry : a) entry = static_cast<float>(normal());
    return a;
  }

  // A matrix with the spectrum of `canonical` in a random basis that is not orthogonal, with its exact growth. The
  // diagonal of `canonical` holds the real parts, and it couples no unstable mode to a stable one.
  std::pair<Matrix, Growth> disguise(Matrix canonical) {
    Growth growth{0, Matrix(canonical.size())};
    Matrix projector(canonical.size());
    for (int i = 0; i < n; ++i) {
      projector[i * n + i] = canonical[i * n + i] > 0 ? 1 : 0;
      growth.value += std::max(canonical[i * n + i], 0.0);
    }
    for (int shear = 0; shear < 3 * n; ++shear) {
      const int i = shear % n;
      const int j = (i + 1 + int(random_() % (n - 1))) % n;
      const double amount = 0.3 * normal();
      for (Matrix* a : {&canonical, &projector}) {
        for (int k = 0; k < n; ++k) (*a)[i * n + k] += amount * (*a)[j * n + k];
        for (int k = 0; k < n; ++k) (*a)[k * n + j] -= amount * (*a)[k * n + i];
      }
    }
    for (int k = 0; k < n * n; ++k) growth.gradient[k] = projector[k % n * n + k / n];
    return {canonical, growth};
  }

  std::vector<Growth> evaluate(const std::vector<Matrix>& matrices) const {
    std::vector<Lane> lanes;
    lanes.reserve(matrices.size());
    for (const Matrix& matrix : matrices) lanes.push_back({1, matrix});
    return form.evaluate(n, lanes);
  }

  // A backward error of a few epsilon·‖A‖ moves the growth by ‖P‖ times as much, and P by about ‖P‖²/gap times.
  void expect_near(const Growth& actual, const Growth& expected, const Matrix& matrix, double gap) const {
    const double backward_error = 16 * form.epsilon * norm(matrix);
    const double condition = 1 + norm(expected.gradient);
    EXPECT_NEAR(actual.value, expected.value, backward_error * condition);
    EXPECT_LE(distance(actual.gradient, expected.gradient), backward_error * condition * condition / gap);
  }

  // `gap` is the least distance from an unstable eigenvalue to another kind.
  void expect_known_spectrum(double gap, const std::function<void(Matrix&, int index)>& make_canonical) {
    std::vector<Matrix> matrices;
    std::vector<Growth> expected;
    for (int index = 0; index < cases; ++index) {
      Matrix canonical(std::size_t(n) * n);
      make_canonical(canonical, index);
      std::tie(matrices.emplace_back(), expected.emplace_back()) = disguise(canonical);
    }
    const std::vector<Growth> actual = evaluate(matrices);
    for (int i = 0; i < cases; ++i) {
      SCOPED_TRACE(i);
      expect_near(actual[i], expected[i], matrices[i], gap);
      const double allowed = 32 * form.epsilon * norm(matrices[i]) * (1 + norm(expected[i].gradient));
      EXPECT_NEAR(actual[i].value, oracle::lapack_growth(matrices[i], n).value, allowed);
    }
  }

  // Blocks [[re, ω], [-ω, re]] with ω = 1, 2, …, and -1 in a row that is left over.
  void set_oscillators(Matrix& a, const std::function<double(int pair)>& real_part) const {
    a.back() = -1;
    for (int pair = 0, i = 0; i + 1 < n; ++pair, i += 2) {
      a[i * n + i] = a[(i + 1) * n + i + 1] = real_part(pair);
      a[i * n + i + 1] = 1 + pair;
      a[(i + 1) * n + i] = -1 - pair;
    }
  }

 private:
  std::mt19937 random_{static_cast<unsigned>(n)};
};

TEST_P(GrowthTest, RandomMatricesMatchLapack) {
  std::vector<Matrix> matrices(std::size_t{5} * cases);
  for (Matrix& matrix : matrices) matrix = random_matrix();
  const std::vector<Growth> actual = evaluate(matrices);
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    const Growth expected = oracle::lapack_growth(matrices[i], n);
    expect_near(actual[i], expected, matrices[i], expected.gap);
  }
}

// Sparse matrices of small integers are full of exact zeros, ties and cycles. Their eigenvalues on the axis may be
// defective, so they are moved off it.
TEST_P(GrowthTest, SparseAndCyclicMatricesMatchLapack) {
  std::vector<Matrix> matrices(std::size_t{5} * cases, Matrix(std::size_t(n) * n));
  for (int i = 0; i < n; ++i) matrices[0][(i + 1) % n * n + i] = matrices[1][i * n + (i + 1) % n] = 1;
  for (std::size_t index = 2; index < matrices.size(); ++index) {
    for (double& entry : matrices[index]) entry = std::trunc(normal() * (0.5 + 0.25 * double(index % 3)));
  }
  for (const Growth& growth : evaluate(matrices)) EXPECT_TRUE(std::isfinite(growth.value + norm(growth.gradient)));
  for (Matrix& matrix : matrices) {
    for (int i = 0; i < n; ++i) matrix[i * n + i] -= 0.4375;
  }
  const std::vector<Growth> actual = evaluate(matrices);
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    EXPECT_NEAR(actual[i].value, oracle::lapack_growth(matrices[i], n).value,
                16 * form.epsilon * norm(matrices[i]) * (1 + norm(actual[i].gradient)))
        << i;
  }
}

TEST_P(GrowthTest, RepeatedEigenvalues) {
  expect_known_spectrum(3, [&](Matrix& a, int index) {
    for (int i = 0; i < n; ++i) a[i * n + i] = i < index % (n + 1) ? 1 : -2;
  });
}

// One Jordan block on each side, of every size.
TEST_P(GrowthTest, DefectiveEigenvalues) {
  expect_known_spectrum(1, [&](Matrix& a, int index) {
    const int unstable = index % (n + 1);
    for (int i = 0; i < n; ++i) a[i * n + i] = i < unstable ? 1 : -2;
    for (int i = 1; i < n; ++i) a[(i - 1) * n + i] = i == unstable ? 0 : 1;
  });
}

TEST_P(GrowthTest, NearlyImaginaryEigenvalues) {
  expect_known_spectrum(1, [&](Matrix& a, int index) {
    set_oscillators(a, [&](int pair) { return (index >> pair & 1) != 0 ? 2000 * form.epsilon : -2000 * form.epsilon; });
  });
}

TEST_P(GrowthTest, ImaginaryEigenvaluesAreNotUnstable) {
  expect_known_spectrum(1, [&](Matrix& a, int) { set_oscillators(a, [](int) { return 0; }); });
}

TEST_P(GrowthTest, ZeroEigenvaluesAreNotUnstable) {
  expect_known_spectrum(1, [&](Matrix& a, int index) {
    for (int i = 1 + index % n; i < n; ++i) a[i * n + i] = i % 2 == 0 ? 1 + 0.1 * i : -1 - 0.1 * i;
  });
}

// Changing the units of the states and of time changes the results by known factors.
TEST_P(GrowthTest, BadlyScaledMatrices) {
  const double octaves = form.epsilon > DBL_EPSILON ? 20 : 100;
  for (int index = 0; index < cases; ++index) {
    const Matrix matrix = random_matrix();
    const auto power_of_two = [&] { return std::exp2(std::round(octaves * std::sin(9 * normal()))); };
    const double rate = std::pow(power_of_two(), 2);
    std::vector<double> units(n);
    for (double& unit : units) unit = power_of_two();
    Matrix scaled = matrix;
    for (int k = 0; k < n * n; ++k) scaled[k] *= rate * units[k / n] / units[k % n];
    Growth actual = evaluate({scaled})[0];
    actual.value /= rate;
    for (int k = 0; k < n * n; ++k) actual.gradient[k] *= units[k / n] / units[k % n];
    const Growth expected = oracle::lapack_growth(matrix, n);
    expect_near(actual, expected, matrix, expected.gap);
  }
}

// The last state only adds up the others, in far smaller units.
TEST_P(GrowthTest, AnAccumulatorDoesNotDrownTheOtherStates) {
  for (int index = 0; index < cases; ++index) {
    Matrix matrix = random_matrix();
    for (int i = 0; i < n; ++i) matrix[i * n + n - 1] = 0;
    Matrix scaled = matrix;
    for (int j = 0; j < n; ++j) scaled[(n - 1) * n + j] *= 0x1p40;
    const Growth expected = oracle::lapack_growth(matrix, n);
    EXPECT_NEAR(evaluate({scaled})[0].value, expected.value,
                16 * form.epsilon * norm(matrix) * (1 + norm(expected.gradient)));
  }
}

// An epidemic with almost nobody ill has the eigenvalues 0, about -1e-5 and -1/4, none of them unstable. Its transpose
// and its other orders of states must not blur that zero either.
TEST_P(GrowthTest, IsolatedEigenvaluesStayExact) {
  const std::array<double, 9> epidemic = {-1e-5, -0.25, 0, 1e-5, -0.25, 0, 0, 0.5, 0};
  std::vector<Matrix> matrices;
  std::array<int, 3> place = {0, 1, n - 1};
  do {
    for (const bool transposed : {false, true}) {
      Matrix& a = matrices.emplace_back(std::size_t(n) * n);
      for (int k = 0; k < 9; ++k) a[place[k / 3] * n + place[k % 3]] = epidemic[transposed ? k % 3 * 3 + k / 3 : k];
    }
  } while (std::ranges::next_permutation(place).found);
  for (const Growth& growth : evaluate(matrices)) {
    EXPECT_EQ(growth.value, 0);
    EXPECT_EQ(norm(growth.gradient), 0);
  }
}

TEST_P(GrowthTest, ReducibleMatricesMatchLapack) {
  std::vector<Matrix> matrices(cases);
  for (int index = 0; index < cases; ++index) {
    Matrix& a = matrices[index] = random_matrix();
    for (int k = 0; k < n; ++k) {
      if (const int row = index % n; k != row) a[row * n + k] = 0;
      if (const int column = index / 3 % n; k != column) a[k * n + column] = 0;
    }
  }
  const std::vector<Growth> actual = evaluate(matrices);
  for (int i = 0; i < cases; ++i) {
    const Growth expected = oracle::lapack_growth(matrices[i], n);
    expect_near(actual[i], expected, matrices[i], expected.gap);
  }
}

TEST_P(GrowthTest, ClosedGatesGiveZerosAndNonFiniteMatricesNaN) {
  for (const double bad : {NAN, INFINITY, -INFINITY}) {
    Matrix spoiled = random_matrix();
    spoiled[n] = bad;
    const std::vector<Growth> results = form.evaluate(
        n, {{0, spoiled}, {0, random_matrix()}, {1, Matrix(spoiled.size())}, {1e-20, spoiled}, {0, spoiled}});
    for (const int i : {0, 1, 2, 4}) {
      EXPECT_EQ(results[i].value, 0);
      EXPECT_EQ(results[i].gradient, Matrix(spoiled.size()));
    }
    EXPECT_TRUE(std::isnan(results[3].value));
    EXPECT_TRUE(std::ranges::all_of(results[3].gradient, [](double entry) { return std::isnan(entry); }));
  }
}

INSTANTIATE_TEST_SUITE_P(, GrowthTest,
                         testing::Combine(testing::Values(Form{"f32", FLT_EPSILON, one_by_one<float>},
                                                          Form{"simd_f64", DBL_EPSILON, in_simd_lanes}),
                                          testing::Values(3, 4, 5, 9, max_growth_states)),
                         [](const auto& instance) {
                           return std::get<0>(instance.param).name + std::string("_n") +
                                  std::to_string(std::get<1>(instance.param));
                         });

TEST(Growth, ALanesBitsDoNotDependOnItsNeighbours) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (int n = 3; n <= max_growth_states; ++n) {
    std::vector<Lane> lanes;
    for (int i = 0; i < 70; ++i) {
      Matrix matrix(std::size_t(n) * n);
      for (double& entry : matrix)
        entry = i % 3 == 0 ? std::trunc(normal(random)) : std::pow(normal(random), i % 7 + 1);
      if (i % 11 == 0) matrix[1] = NAN;
      lanes.push_back({i % 5 == 0 ? 0.0 : 1.0, matrix});
    }
    const std::vector<Growth> together = in_simd_lanes(n, lanes);
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      const Growth alone = in_simd_lanes(n, {lanes[i]})[0];
      EXPECT_EQ(std::bit_cast<std::uint64_t>(alone.value), std::bit_cast<std::uint64_t>(together[i].value));
      EXPECT_EQ(std::memcmp(alone.gradient.data(), together[i].gradient.data(), sizeof(double) * n * n), 0);
    }
  }
}

}  // namespace
}  // namespace pinnfleet
