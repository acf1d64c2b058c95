// The runtime's host calls, for one device with an H100's limits, two multiprocessors and a little memory.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "kernels/cuda/intrinsics.cuh"
#include "tests/emulator/device.hpp"

namespace pinnfleet::emulator {
namespace {

constexpr cudaDeviceProp properties = {"emulated GPU", 9, 0, 2, 227 << 10, 228 << 10, 1 << 10};
constexpr std::size_t memory_bytes = std::size_t{1} << 30;
constexpr std::align_val_t allocation_alignment{256};
constexpr std::size_t default_shared_limit = 48 << 10;
constexpr int max_block_threads = 1024;
constexpr int max_resident_threads = 2048;
constexpr int max_resident_blocks = 32;

std::mutex mutex;
// Keyed by negated address, so that lower_bound finds the allocation around a pointer and LeakSanitizer sees no owner.
std::map<std::uintptr_t, std::size_t> allocations;
std::size_t allocated_bytes = 0;
std::map<const void*, std::size_t> shared_limits;
thread_local cudaError_t last_error = cudaSuccess;

std::uintptr_t key_of(const void* address) { return -reinterpret_cast<std::uintptr_t>(address); }

cudaError_t require(bool condition, cudaError_t otherwise) { return condition ? cudaSuccess : last_error = otherwise; }

std::size_t shared_limit(const void* kernel) {
  const std::scoped_lock lock(mutex);
  return shared_limits.try_emplace(kernel, default_shared_limit).first->second;
}

bool within(dim3 size, dim3 limit) {
  return std::min({size.x, size.y, size.z}) > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

bool is_device_memory(const void* first, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  const auto around = allocations.lower_bound(key_of(first));
  return around != allocations.end() && around->first - key_of(first) + bytes <= around->second;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, const std::function<void()>& body) {
  const dim3 block = config.blockDim;
  if (!within(config.gridDim, {0x7fffffff, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > max_block_threads) {
    return last_error = cudaErrorInvalidConfiguration;
  }
  if (config.dynamicSmemBytes > shared_limit(kernel)) return last_error = cudaErrorInvalidValue;
  return require(run_grid(config, body), cudaErrorLaunchFailure);
}

}  // namespace pinnfleet::emulator

namespace emulator = pinnfleet::emulator;

std::uint64_t pinnfleet::cuda::nanoseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
  }
  return "unrecognized error code";
}

cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return emulator::require(device == 0, cudaErrorInvalidDevice); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = emulator::properties;
  return emulator::require(device == 0, cudaErrorInvalidDevice);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::scoped_lock lock(emulator::mutex);
  *total = emulator::memory_bytes;
  *free = *total - emulator::allocated_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const std::scoped_lock lock(emulator::mutex);
  *memory = nullptr;
  if (bytes > emulator::memory_bytes - emulator::allocated_bytes) {
    return emulator::last_error = cudaErrorMemoryAllocation;
  }
  if (bytes == 0) return cudaSuccess;
  *memory = std::memset(::operator new(bytes, emulator::allocation_alignment), emulator::poison_byte, bytes);
  emulator::allocations[emulator::key_of(*memory)] = bytes;
  emulator::allocated_bytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const std::scoped_lock lock(emulator::mutex);
  const auto allocation = emulator::allocations.extract(emulator::key_of(memory));
  if (allocation.empty()) return emulator::require(memory == nullptr, cudaErrorInvalidValue);
  emulator::allocated_bytes -= allocation.mapped();
  ::operator delete(memory, emulator::allocation_alignment);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  if (bytes == 0) return cudaSuccess;
  if (emulator::is_device_memory(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
      emulator::is_device_memory(from, bytes) != (kind != cudaMemcpyHostToDevice)) {
    return emulator::last_error = cudaErrorInvalidValue;
  }
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  if (bytes == 0) return cudaSuccess;
  if (!emulator::is_device_memory(memory, bytes)) return emulator::last_error = cudaErrorInvalidValue;
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
    return emulator::require(value >= -1 && value <= 100, cudaErrorInvalidValue);
  }
  if (value < 0 || std::cmp_greater(value, emulator::properties.sharedMemPerBlockOptin)) {
    return emulator::last_error = cudaErrorInvalidValue;
  }
  const std::scoped_lock lock(emulator::mutex);
  emulator::shared_limits[kernel] = value;
  return cudaSuccess;
}

// Registers, which the host cannot count, may allow fewer on a GPU.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          std::size_t shared_bytes) {
  if (threads <= 0) return emulator::last_error = cudaErrorInvalidValue;
  const cudaDeviceProp& device = emulator::properties;
  const auto by_memory = device.sharedMemPerMultiprocessor / (shared_bytes + device.reservedSharedMemPerBlock);
  const bool fits = threads <= emulator::max_block_threads && shared_bytes <= emulator::shared_limit(kernel);
  *blocks =
      fits ? std::min({emulator::max_resident_blocks, emulator::max_resident_threads / threads, int(by_memory)}) : 0;
  return cudaSuccess;
}
