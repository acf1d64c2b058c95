#include "tests/emulator/emulator.hpp"

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/cuda/intrinsics.cuh"

namespace pinnfleet::emulator {
namespace {

constexpr int threads = 64;
constexpr unsigned all_lanes = 0xffffffff;

float* shared_floats() { return reinterpret_cast<float*>(cuda::shared_memory()); }
int thread() { return static_cast<int>(threadIdx.x); }

template <class... Parameters, class... Arguments>
cudaError_t run(dim3 grid, dim3 block, std::size_t shared_bytes, void (*kernel)(Parameters...),
                Arguments... arguments) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, nullptr, nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// What each thread of one block returns, with a float of shared memory for each.
std::vector<float> results_of(float (*function)(), ThreadOrder order = ThreadOrder::forward) {
  set_thread_order(order, 1);
  std::vector<float> results(threads);
  const auto kernel = +[](float (*f)(), float* out) { out[thread()] = f(); };
  EXPECT_EQ(run(1, threads, threads * sizeof(float), kernel, function, results.data()), cudaSuccess);
  return results;
}

std::unique_ptr<float, cudaError_t (*)(void*)> device_floats(std::size_t count) {
  float* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, count * sizeof(float)), cudaSuccess);
  return {memory, cudaFree};
}

bool any_nan(const std::vector<float>& values) {
  return std::ranges::any_of(values, [](float value) { return std::isnan(value); });
}

// Each thread reads what the thread `Distance` before it wrote.
template <int Distance, bool Barrier>
float pass_on() {
  shared_floats()[thread()] = float(thread());
  if (Barrier) Distance < 32 ? __syncwarp() : __syncthreads();
  const int place = Distance < 32 ? thread() % 32 : thread();
  return shared_floats()[place >= Distance ? thread() - Distance : thread()];
}

TEST(Emulator, BarriersGiveOneResultInEveryOrder) {
  for (const ThreadOrder order : {ThreadOrder::forward, ThreadOrder::reverse, ThreadOrder::shuffled}) {
    const std::vector<float> in_block = results_of(pass_on<32, true>, order);
    const std::vector<float> in_warp = results_of(pass_on<1, true>, order);
    for (int i = 0; i < threads; ++i) {
      EXPECT_EQ(in_block[i], i % 32);
      EXPECT_EQ(in_warp[i], i % 32 == 0 ? i : i - 1);
    }
  }
}

TEST(Emulator, AnotherOrderExposesAMissingBarrier) {
  EXPECT_FALSE(any_nan(results_of(pass_on<32, false>, ThreadOrder::forward)));
  EXPECT_TRUE(any_nan(results_of(pass_on<32, false>, ThreadOrder::reverse)));
  EXPECT_FALSE(any_nan(results_of(pass_on<1, false>, ThreadOrder::forward)));
  EXPECT_TRUE(any_nan(results_of(pass_on<1, false>, ThreadOrder::shuffled)));
}

TEST(Emulator, FailsALaunchWhoseThreadsDisagreeAboutABarrier) {
  const auto two_barriers = +[] {
    if (thread() < 32) __syncthreads();
    if (thread() >= 32) __syncthreads();
  };
  const auto half_a_shuffle = +[] {
    if (thread() % 2 == 0) __shfl_sync(all_lanes, 1, 0);
    __syncthreads();
  };
  EXPECT_EQ(run(1, threads, 0, two_barriers), cudaErrorLaunchFailure);
  EXPECT_EQ(run(1, threads, 0, half_a_shuffle), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaGetLastError(), cudaErrorLaunchFailure);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST(Emulator, EnforcesLaunchLimits) {
  const auto kernel = +[] {};
  EXPECT_EQ(run(1, 1024, 48 << 10, kernel), cudaSuccess);
  EXPECT_EQ(run(1, 1025, 0, kernel), cudaErrorInvalidConfiguration);
  EXPECT_EQ(run(1, {64, 32}, 0, kernel), cudaErrorInvalidConfiguration);
  EXPECT_EQ(run(0, 32, 0, kernel), cudaErrorInvalidConfiguration);
  EXPECT_EQ(run({1, 65536}, 32, 0, kernel), cudaErrorInvalidConfiguration);
  EXPECT_EQ(run(1, 32, (48 << 10) + 1, kernel), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 228 << 10),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 << 10), cudaSuccess);
  EXPECT_EQ(run(1, 32, 227 << 10, kernel), cudaSuccess);
  int blocks = 0;
  EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 113 << 10), cudaSuccess);
  EXPECT_EQ(blocks, 2);
  EXPECT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 114 << 10), cudaSuccess);
  EXPECT_EQ(blocks, 1);
}

TEST(EmulatorDeathTest, CatchesOverrunsAndMisalignment) {
  struct alignas(16) Four {
    float first;
  };
  EXPECT_DEATH(results_of([] { return shared_floats()[thread() + 1]; }), "AddressSanitizer");
  EXPECT_DEATH(results_of([] { return shared_floats()[thread() - 5000]; }), "AddressSanitizer");
  EXPECT_DEATH(results_of([] { return reinterpret_cast<Four*>(shared_floats() + 1)->first; }), "misaligned");
  const auto fill = +[](float* out) { out[thread()] = 0; };
  EXPECT_DEATH(run(1, threads, 0, fill, device_floats(threads - 1).get()), "AddressSanitizer");
}

TEST(Emulator, FreshMemoryReadsAsNaN) {
  EXPECT_TRUE(std::isnan(*device_floats(1)));
  int poisoned = 0;
  const auto kernel = +[](int* count) { atomicAdd(count, int(std::isnan(std::exchange(*shared_floats(), 0.0F)))); };
  EXPECT_EQ(run({2, 3}, 1, sizeof(float), kernel, &poisoned), cudaSuccess);
  EXPECT_EQ(poisoned, 6);
}

TEST(Emulator, RefusesCopiesThatMissDeviceMemory) {
  const auto device = device_floats(2);
  std::array<float, 3> host{};
  EXPECT_EQ(cudaMemcpyAsync(device.get() + 1, host.data(), 4, cudaMemcpyHostToDevice), cudaSuccess);
  EXPECT_EQ(cudaMemcpyAsync(device.get() + 1, host.data(), 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyAsync(device.get(), host.data(), 4, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
}

TEST(Emulator, ShufflesStayInTheirGroup) {
  const auto chosen = results_of([] { return float(__shfl_sync(all_lanes, thread(), 11, 8)); });
  const auto crossed = results_of([] { return float(__shfl_xor_sync(all_lanes, double(thread()), 5)); });
  const auto raised = results_of([] { return __shfl_up_sync(all_lanes, float(thread()), 3, 16); });
  const auto halves = results_of([] { return __shfl_xor_sync(0xffffU << (thread() & 16), float(thread()), 1); });
  for (int i = 0; i < threads; ++i) {
    EXPECT_EQ(chosen[i], i - i % 8 + 3);
    EXPECT_EQ(crossed[i], i ^ 5);
    EXPECT_EQ(raised[i], i % 16 < 3 ? i : i - 3);
    EXPECT_EQ(halves[i], i ^ 1);
  }
}

// Small integers with noise in the 13 bits that TF32 drops.
std::uint32_t noisy(int value) { return __float_as_uint(float(value)) | 0x1fff; }
int left(int row, int k) { return 1 + row * 8 + k; }
int right(int k, int column) { return 1 + (k * k + 3 * column) % 17; }

TEST(Emulator, MmaMultipliesTf32Tiles) {
  std::array<std::array<float, 4>, 32> d{};
  const auto kernel = +[](std::array<float, 4>* out) {
    const int g = thread() / 4;
    const int t = thread() % 4;
    out[thread()].fill(0.5F);
    cuda::mma_tf32(out[thread()],
                   {noisy(left(g, t)), noisy(left(g + 8, t)), noisy(left(g, t + 4)), noisy(left(g + 8, t + 4))},
                   {noisy(right(t, g)), noisy(right(t + 4, g))});
  };
  ASSERT_EQ(run(1, 32, 0, kernel, d.data()), cudaSuccess);
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      double expected = 0.5;
      for (int k = 0; k < 8; ++k) expected += left(row, k) * right(k, column);
      EXPECT_EQ(d[row % 8 * 4 + column / 2][row / 8 * 2 + column % 2], expected);
    }
  }
  EXPECT_EQ(run(1, 31, 0, kernel, d.data()), cudaErrorLaunchFailure);
}

TEST(Emulator, CublasMultipliesBatchesAndChecksItsArguments) {
  const auto a = device_floats(4);
  const auto c = device_floats(2);
  std::ranges::copy(std::array{1.0F, 2.0F, 3.0F, 4.0F}, a.get());
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const auto dot_with_first = [&](int lda, int batches) {
    const float one = 1;
    const float zero = 0;
    return cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, 1, 1, 2, &one, a.get(), lda, 2, a.get(), 2, 0,
                                     &zero, c.get(), 1, 1, batches);
  };
  EXPECT_EQ(dot_with_first(2, 2), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(c.get()[0], 5);
  EXPECT_EQ(c.get()[1], 11);
  EXPECT_EQ(dot_with_first(1, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(dot_with_first(2, 3), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasDestroy(handle), CUBLAS_STATUS_SUCCESS);
}

}  // namespace
}  // namespace pinnfleet::emulator
