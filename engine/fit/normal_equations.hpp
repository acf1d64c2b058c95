// Least squares over groups that each have unknowns of their own, and then the same few shared ones.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace pinnfleet {

using PerGroup = std::vector<std::vector<double>>;

// One group's JᵀJ, Jᵀr and rᵀr.
struct NormalEquations {
  explicit NormalEquations(std::size_t unknowns = 0) : matrix(unknowns * unknowns), gradient(unknowns) {}

  // Adds a residual with its derivatives in some columns. Those that are negative are passed over.
  void add_row(double residual, std::span<const int> columns, std::span<const double> derivatives);
  [[nodiscard]] std::size_t size() const { return gradient.size(); }
  [[nodiscard]] double diagonal(std::size_t j) const { return matrix[j * (size() + 1)]; }
  // |r + J·step|²
  [[nodiscard]] double cost_after(std::span<const double> step) const;

  std::vector<double> matrix, gradient;
  double cost = 0;
};

struct RidgeSolution {
  PerGroup steps;
  PerGroup variances;  // the diagonal of the matrix's inverse, in units of the squared scales; only if asked for
};

// Minimises the groups' |r + J·step|², plus ridge·|step/scales|². The last `shared` unknowns are the same in all
// groups, and so must their scales be. A scale of zero holds an unknown. The work is linear in the number of groups.
RidgeSolution solve_with_ridge(std::span<const NormalEquations> groups, std::size_t shared, const PerGroup& scales,
                               double ridge, bool with_variances = false);

}  // namespace pinnfleet
