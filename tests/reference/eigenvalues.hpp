// Unstable growth by LAPACK.
#pragma once

#include <span>
#include <vector>

namespace pinnfleet::oracle {

struct Growth {
  double value = 0;              // Σ max(Re λ, 0)
  std::vector<double> gradient;  // by rows
  // The least distance from an unstable eigenvalue to any other, but at most 1. Eigenvectors, and so this gradient,
  // lose accuracy in proportion.
  double gap = 1;
};

// Of an n×n matrix given by rows, from dgeev's left and right eigenvectors. The gradient is only meaningful where the
// unstable eigenvalues are simple.
Growth lapack_growth(std::span<const double> matrix, int n);

}  // namespace pinnfleet::oracle
