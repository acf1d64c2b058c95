#include "tests/reference/eigenvalues.hpp"

#include <algorithm>
#include <complex>
#include <stdexcept>

#include "tests/reference/lapack.hpp"

namespace pinnfleet::oracle {

Growth lapack_growth(std::span<const double> matrix, int n) {
  // LAPACK reads the rows as columns. The transpose has the same eigenvalues, and the transposed gradient.
  std::vector<double> a(matrix.begin(), matrix.end());
  std::vector<double> real(n);
  std::vector<double> imaginary(n);
  std::vector<double> left(a.size());
  std::vector<double> right(a.size());
  const int work_size = 8 * n;
  std::vector<double> work(work_size);
  int info = 0;
  dgeev_("V", "V", &n, a.data(), &n, real.data(), imaginary.data(), left.data(), &n, right.data(), &n, work.data(),
         &work_size, &info, 1, 1);
  if (info != 0) throw std::runtime_error("dgeev failed");

  Growth growth{0, std::vector<double>(a.size())};
  for (int k = 0; k < n; ++k) {
    if (real[k] <= 0 || imaginary[k] < 0) continue;
    for (int other = 0; other < n; ++other) {
      if (other == k) continue;
      growth.gap = std::min(growth.gap, std::hypot(real[k] - real[other], imaginary[k] - imaginary[other]));
    }
    // The first of a conjugate pair stands for both; the next column holds its vector's imaginary part.
    const bool pair = imaginary[k] > 0;
    const auto entry = [&](const std::vector<double>& vectors, int i) {
      return std::complex(vectors[k * n + i], pair ? vectors[(k + 1) * n + i] : 0);
    };
    const double count = pair ? 2 : 1;
    std::complex<double> overlap = 0;
    for (int i = 0; i < n; ++i) overlap += std::conj(entry(left, i)) * entry(right, i);
    growth.value += count * real[k];
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        growth.gradient[j * n + i] += count * (std::conj(entry(left, i)) * entry(right, j) / overlap).real();
      }
    }
  }
  return growth;
}

}  // namespace pinnfleet::oracle
