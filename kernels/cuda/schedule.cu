#include "kernels/cuda/schedule.hpp"

#include <thrust/copy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <cub/device/device_reduce.cuh>

namespace pinnfleet::cuda {
namespace {

struct IsTraining {
  const RunRecord* records;
  bool wanted;
  __device__ bool operator()(int slot) const { return (records[slot].status == RunStatus::training) == wanted; }
};

struct GoesFirst {
  const RunRecord* records;
  int points;
  bool draining;
  __device__ bool operator()(int a, int b) const {
    return records[a].priority(points, draining) > records[b].priority(points, draining);
  }
};

struct StepOf {
  __host__ __device__ std::int64_t operator()(const RunRecord& record) const { return record.step; }
};

// Thrust reports by exceptions of its own.
template <class F>
int with_thrust(const Stream& stream, const F& f) {
  try {
    return static_cast<int>(f(thrust::cuda::par.on(stream.get())));
  } catch (const std::exception& error) {
    throw DeviceError(std::string("Thrust failed: ") + error.what());
  }
}

}  // namespace

int queue_training_runs(const Stream& stream, const RunRecord* records, int slots, int points, bool draining,
                        int* queue) {
  return with_thrust(stream, [&](const auto& policy) {
    const thrust::counting_iterator<int> first(0);
    int* const end = thrust::copy_if(policy, first, first + slots, queue, IsTraining{records, true});
    thrust::stable_sort(policy, queue, end, GoesFirst{records, points, draining});
    return end - queue;
  });
}

int list_ended_runs(const Stream& stream, const RunRecord* records, const int* queue, int count, int* ended) {
  return with_thrust(stream, [&](const auto& policy) {
    return thrust::copy_if(policy, queue, queue + count, ended, IsTraining{records, false}) - ended;
  });
}

std::int64_t total_steps(const Stream& stream, const RunRecord* records, int slots) {
  const auto steps = thrust::make_transform_iterator(records, StepOf());
  const DeviceArray<std::int64_t> total(1);
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, steps, total.data(), slots, stream.get()), "plan a sum");
  const DeviceArray<std::byte> workspace(bytes);
  check(cub::DeviceReduce::Sum(workspace.data(), bytes, steps, total.data(), slots, stream.get()), "sum");
  return stream.download(total.data(), 1)[0];
}

}  // namespace pinnfleet::cuda
