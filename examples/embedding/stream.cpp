// Evaluates a network in a GPU's memory, on a stream of the caller's.
#include <cuda_runtime.h>

#include <iostream>
#include <pinnfleet/pinnfleet.hpp>

int main() {
  pinnfleet::Fleet fleet(pinnfleet::Model::parse("x'=-2*x\ninit x=1\n@ total=2"),
                         {{"seeds", 1}, {"steps", 2000}, {"device", "cuda"}});
  fleet.finish();
  pinnfleet::Network network = fleet.network(0);

  const int gpu = 0;
  const std::size_t count = 1;
  cudaStream_t stream = nullptr;
  double* times = nullptr;
  if (cudaStreamCreate(&stream) != cudaSuccess || cudaMallocManaged(&times, 3 * sizeof(double)) != cudaSuccess)
    return 1;
  double* const states = times + 1;
  double* const rates = times + 2;
  times[0] = 1;

  network.evaluate_on_device(gpu, stream, times, count, states, rates);  // returns at once
  if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
  std::cout << "x(1) = " << states[0] << '\n';

  cudaFree(times);
  cudaStreamDestroy(stream);
}
