// The fused kernels of one kind of arithmetic. Each kind has a file, so that they compile in parallel.

#include "kernels/cuda/fused.cuh"

namespace pinnfleet::cuda {

template std::unique_ptr<Trainer<double>> make_fused_trainer<double, Math::fma>(const Job&);

}  // namespace pinnfleet::cuda
