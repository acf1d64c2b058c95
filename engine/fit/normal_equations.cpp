#include "engine/fit/normal_equations.hpp"

#include <numeric>

#include "kernels/cpu/dense_algebra.hpp"

namespace pinnfleet {
namespace {

double dot_product(const double* a, const double* b, std::size_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

// Solves in place for `sides`, after which, if wanted, come the columns of the identity.
void solve_sides(std::size_t size, std::vector<double> matrix, double ridge, bool with_inverse,
                 std::vector<double>& sides) {
  const std::size_t given = sides.size();
  if (with_inverse) sides.resize(given + size * size);
  for (std::size_t j = 0; j < size; ++j) {
    matrix[j * (size + 1)] += ridge;
    if (with_inverse) sides[given + j * (size + 1)] = 1;
  }
  cpu::solve_positive_definite(static_cast<int>(size), matrix, sides);
}

// A group's own unknowns as functions of the shared ones. With its scaled matrix [A B; Bᵀ C] and gradient (a, c),
// `solved` holds A⁻¹·B, A⁻¹·a and perhaps A⁻¹, by columns.
struct Eliminated {
  std::size_t own;
  std::vector<double> solved;
};

// Adds the group's Schur complement to `reduced`, which is the shared unknowns' matrix followed by their gradient.
Eliminated eliminate(const NormalEquations& group, std::size_t shared, const std::vector<double>& scales, double ridge,
                     bool with_inverse, std::vector<double>& reduced) {
  const std::size_t size = group.size();
  const std::size_t own = size - shared;
  const auto entry = [&](std::size_t column, std::size_t row) {
    return scales[row] * (column == size ? group.gradient[row] : group.matrix[column * size + row] * scales[column]);
  };
  std::vector<double> matrix;
  std::vector<double> sides;
  for (std::size_t column = 0; column <= size; ++column) {
    for (std::size_t row = 0; row < own; ++row) (column < own ? matrix : sides).push_back(entry(column, row));
  }
  Eliminated eliminated{own, sides};
  solve_sides(own, std::move(matrix), ridge, with_inverse, eliminated.solved);
  for (std::size_t column = 0; column <= shared; ++column) {
    for (std::size_t row = 0; row < shared; ++row) {
      reduced[column * shared + row] +=
          entry(own + column, own + row) -
          dot_product(sides.data() + row * own, eliminated.solved.data() + column * own, own);
    }
  }
  return eliminated;
}

}  // namespace

void NormalEquations::add_row(double residual, std::span<const int> columns, std::span<const double> derivatives) {
  cost += residual * residual;
  for (std::size_t a = 0; a < columns.size(); ++a) {
    if (columns[a] < 0) continue;
    gradient[columns[a]] += derivatives[a] * residual;
    for (std::size_t b = 0; b < columns.size(); ++b) {
      if (columns[b] >= 0) matrix[columns[a] * size() + columns[b]] += derivatives[a] * derivatives[b];
    }
  }
}

double NormalEquations::cost_after(std::span<const double> step) const {
  double change = 0;
  for (std::size_t j = 0; j < size(); ++j) {
    change += step[j] * (2 * gradient[j] + dot_product(&matrix[j * size()], step.data(), size()));
  }
  return cost + change;
}

RidgeSolution solve_with_ridge(std::span<const NormalEquations> groups, std::size_t shared, const PerGroup& scales,
                               double ridge, bool with_variances) {
  std::vector<double> reduced((shared + 1) * shared);
  std::vector<Eliminated> eliminated;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    eliminated.push_back(eliminate(groups[g], shared, scales[g], ridge, with_variances, reduced));
  }
  // The shared unknowns' step, negated, and then their inverse matrix.
  std::vector<double> common(reduced.end() - static_cast<std::ptrdiff_t>(shared), reduced.end());
  reduced.resize(shared * shared);
  solve_sides(shared, std::move(reduced), ridge, with_variances, common);

  RidgeSolution solution{PerGroup(groups.size()), PerGroup(groups.size())};
  std::vector<double> follows(shared);  // how an unknown moves against the shared ones
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const auto& [own, solved] = eliminated[g];
    for (std::size_t j = 0; j < own + shared; ++j) {
      for (std::size_t s = 0; s < shared; ++s) follows[s] = j < own ? solved[s * own + j] : -double(j - own == s);
      const double alone = j < own ? solved[shared * own + j] : 0;
      solution.steps[g].push_back(scales[g][j] * (dot_product(follows.data(), common.data(), shared) - alone));
      if (!with_variances) continue;
      double variance = j < own ? solved[(shared + 1 + j) * own + j] : 0;
      for (std::size_t s = 0; s < shared; ++s) {
        variance += follows[s] * dot_product(follows.data(), &common[(s + 1) * shared], shared);
      }
      solution.variances[g].push_back(variance);
    }
  }
  return solution;
}

}  // namespace pinnfleet
