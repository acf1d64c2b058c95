// CUDA's runtime as RAII objects, and the one place where its statuses are checked.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "kernels/backend.hpp"

namespace pinnfleet::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    throw DeviceError(std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
  }
}

struct FreeDeviceMemory {
  void operator()(void* memory) const { cudaFree(memory); }
};

// Uninitialised device memory.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t count) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, std::max<std::size_t>(count, 1) * sizeof(T)), "allocate memory");
    memory_.reset(static_cast<T*>(memory));
  }
  [[nodiscard]] T* data() const { return memory_.get(); }

 private:
  std::unique_ptr<T, FreeDeviceMemory> memory_;
};

constexpr int block_threads = 256;
constexpr int warp_lanes = 32;
constexpr int block_warps = block_threads / warp_lanes;

// A stream on one GPU. Host memory is pageable, so an upload has left its source when the call returns.
class Stream {
 public:
  explicit Stream(int device) : device_(device) {
    select_device();
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  }
  ~Stream() { cudaStreamDestroy(stream_); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // The current device belongs to the calling thread, so every entry into the backend sets it.
  void select_device() const { check(cudaSetDevice(device_), "select the GPU"); }
  [[nodiscard]] cudaStream_t get() const { return stream_; }
  void wait() const { check(cudaStreamSynchronize(stream_), "run a kernel"); }

  template <class T>
  void upload(T* to, const T* from, std::size_t count) const {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyHostToDevice, stream_), "upload");
  }
  template <class T>
  [[nodiscard]] std::vector<T> download(const T* from, std::size_t count) const {
    std::vector<T> to(count);
    if (count > 0) {
      check(cudaMemcpyAsync(to.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost, stream_), "download");
    }
    wait();
    return to;
  }
  template <class T>
  void clear(T* array, std::size_t count) const {
    check(cudaMemsetAsync(array, 0, count * sizeof(T), stream_), "clear memory");
  }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), dim3 blocks, std::size_t shared_bytes,
              const Arguments&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(block_threads);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  }

 private:
  int device_;
  cudaStream_t stream_ = nullptr;
};

inline std::size_t free_device_memory() {
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "query its memory");
  return available;
}

}  // namespace pinnfleet::cuda
