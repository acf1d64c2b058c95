// cuSOLVER's batched Cholesky factorisation, for symmetric systems in float64.
#pragma once

#include <cusolverDn.h>

#include <string>
#include <type_traits>

#include "kernels/cuda/runtime.hpp"

namespace pinnfleet::cuda {

inline void check(cusolverStatus_t status, const char* action) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    throw DeviceError(std::string("cuSOLVER failed to ") + action + ": status " + std::to_string(status));
  }
}

class Cholesky {
 public:
  // For calls with at most this many matrices, and sides for each. The stream must outlive it.
  Cholesky(const Stream& stream, int matrices, int sides)
      : stream_(stream), pointers_(std::size_t(matrices) * (1 + 2 * sides)), failures_(matrices + 1) {
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "start");
    handle_.reset(handle);
    check(cusolverDnSetStream(handle, stream.get()), "take a stream");
  }

  // On the device, `matrices` lie as [count][size][size] and `vectors` as [count][sides][size]. The matrices become
  // their factors, and each vector becomes matrix⁻¹·vector. Waits, and returns a number for each matrix, which is not
  // zero if it was not positive definite; its vectors then hold nothing of use.
  [[nodiscard]] std::vector<int> solve(int count, int size, int sides, double* matrices, double* vectors) const {
    // The batched solver takes one side for each matrix, so a factor is listed once for each of its sides.
    const int solves = count * sides;
    const auto matrix = [&](int k) { return matrices + std::size_t(k) * size * size; };
    std::vector<double*> pointers(count + 2 * std::size_t(solves));
    for (int k = 0; k < count; ++k) pointers[k] = matrix(k);
    for (int k = 0; k < solves; ++k) {
      pointers[count + k] = matrix(k / sides);
      pointers[count + solves + k] = vectors + std::size_t(k) * size;
    }
    double** const listed = pointers_.data();
    stream_.upload(listed, pointers.data(), pointers.size());
    check(cusolverDnDpotrfBatched(handle_.get(), CUBLAS_FILL_MODE_LOWER, size, listed, size, failures_.data(), count),
          "factorise");
    check(cusolverDnDpotrsBatched(handle_.get(), CUBLAS_FILL_MODE_LOWER, size, 1, listed + count, size,
                                  listed + count + solves, size, failures_.data() + count, solves),
          "solve");
    return stream_.download(failures_.data(), count);
  }

 private:
  struct Destroy {
    void operator()(cusolverDnHandle_t handle) const { cusolverDnDestroy(handle); }
  };

  const Stream& stream_;
  DeviceArray<double*> pointers_;
  DeviceArray<int> failures_;
  std::unique_ptr<std::remove_pointer_t<cusolverDnHandle_t>, Destroy> handle_;
};

}  // namespace pinnfleet::cuda
