// Times Op::growth on one core beside a loop over LAPACK's dgeev, after checking that they agree.
//
// LAPACK is timed for eigenvalues with left and right vectors alone, with its best workspace; the sum and its gradient,
// which Op::growth includes, would come on top.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "kernels/cpu/backend.hpp"
#include "tests/reference/eigenvalues.hpp"
#include "tests/reference/growth_program.hpp"
#include "tests/reference/lapack.hpp"

namespace pinnfleet {
namespace {

constexpr std::size_t matrices = 4096;
constexpr int rounds = 15;

// The same matrices, with normal entries, in both layouts.
struct Batch {
  int n;
  std::size_t entries;
  std::vector<double> by_matrix;
  std::vector<double> by_entry;  // after a row of open gates

  explicit Batch(int size)
      : n(size), entries(std::size_t(n) * n), by_matrix(entries * matrices), by_entry((1 + entries) * matrices, 1) {
    std::mt19937 random(n);
    std::normal_distribution<double> normal;
    for (std::size_t k = 0; k < by_matrix.size(); ++k) {
      by_matrix[k] = by_entry[(1 + k % entries) * matrices + k / entries] = normal(random);
    }
  }

  [[nodiscard]] std::span<const double> matrix(std::size_t i) const { return {&by_matrix[i * entries], entries}; }
};

void lapack_loop(const Batch& batch) {
  const int n = batch.n;
  const int work_size = 256 * n;
  std::vector<double> a(batch.entries);
  std::vector<double> left(batch.entries);
  std::vector<double> right(batch.entries);
  std::vector<double> real(n);
  std::vector<double> imaginary(n);
  std::vector<double> work(work_size);
  for (std::size_t i = 0; i < matrices; ++i) {
    std::ranges::copy(batch.matrix(i), a.begin());
    int info = 0;
    dgeev_("V", "V", &n, a.data(), &n, real.data(), imaginary.data(), left.data(), &n, right.data(), &n, work.data(),
           &work_size, &info, 1, 1);
  }
}

// The largest difference in any growth or entry of a gradient, or NaN.
double difference_from_lapack(const Batch& batch, const std::vector<double>& results) {
  double largest = 0;
  const auto compare = [&](double a, double b) {
    if (std::isnan(a) || std::abs(a - b) > largest) largest = std::abs(a - b);
  };
  for (std::size_t i = 0; i < matrices; ++i) {
    const oracle::Growth expected = oracle::lapack_growth(batch.matrix(i), batch.n);
    compare(results[i], expected.value);
    for (std::size_t k = 0; k < batch.entries; ++k) compare(results[(1 + k) * matrices + i], expected.gradient[k]);
  }
  return largest;
}

template <class F>
double microseconds_a_matrix(const F& f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / matrices;
}

bool compare_at(int n) {
  const Batch batch(n);
  const Program program = oracle::growth_program(n);
  std::vector<double> results(batch.by_entry.size());
  const auto ours = [&] { cpu::evaluate_program(program, {}, matrices, batch.by_entry, results); };
  ours();
  const double difference = difference_from_lapack(batch, results);
  if (!(difference < 1e-8)) {
    std::printf("n = %d: the results differ from LAPACK's by %g\n", n, difference);
    return false;
  }
  double our_time = INFINITY;
  double lapack_time = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    our_time = std::min(our_time, microseconds_a_matrix(ours));
    lapack_time = std::min(lapack_time, microseconds_a_matrix([&] { lapack_loop(batch); }));
  }
  std::printf("| %d | %.2f | %.2f | %.1f | %.0e |\n", n, our_time, lapack_time, lapack_time / our_time, difference);
  return true;
}

}  // namespace
}  // namespace pinnfleet

int main() {
  std::printf("%s, float64, best of %d rounds\n\n", pinnfleet::cpu::make_backend(1)->info().name.c_str(),
              pinnfleet::rounds);
  std::puts("| n | pinnfleet, µs | dgeev, µs | ratio | largest difference |\n|---|---|---|---|---|");
  return std::ranges::all_of(std::array{3, 4, 6, 8, 16}, pinnfleet::compare_at) ? EXIT_SUCCESS : EXIT_FAILURE;
}
