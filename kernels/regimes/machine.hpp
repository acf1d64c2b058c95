// What the regime methods need of a device: its memory, and the kernels of kernels/regimes/math compiled for it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "kernels/regimes/launch.hpp"

namespace pinnfleet::regimes {

struct MachineLimits {
  int workers;  // threads or blocks that run at once
  Tiling tiling;
  std::size_t near_bytes;  // a worker's on-chip memory
  int integration_width;
};

// Every call returns once its work is done.
class Machine {
 public:
  virtual ~Machine() = default;
  [[nodiscard]] virtual MachineLimits limits() const = 0;

  // Uninitialised, and aligned for any pack.
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) const = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) const = 0;

  virtual void run(const Launch<float>& launch, int workers) const = 0;
  virtual void run(const Launch<double>& launch, int workers) const = 0;
  virtual void run(const Integration& integration, int workers) const = 0;

  // Solves symmetric positive definite systems of `size` unknowns by Cholesky's method. They lie one after the other in
  // host memory, and each right side is replaced by its solution.
  virtual void solve(int size, std::span<const double> matrices, std::span<double> sides) const = 0;
};

}  // namespace pinnfleet::regimes
