// The CPU backend, and the evaluation of trained networks on the host.
#pragma once

#include <memory>
#include <span>

#include "kernels/backend.hpp"

namespace pinnfleet::cpu {

std::unique_ptr<Backend> make_backend(int threads);

// The network and its first `order` derivatives in t (0 to 4), in float64, on the calling thread. `offsets` are times
// less t_start. Derivative c of output o at point i goes to jets[(c·outputs + o)·offsets.size() + i].
void evaluate_network(const NetworkShape& shape, std::span<const double> weights, double time_scale, int order,
                      std::span<const double> offsets, std::span<double> jets);

// Runs a program over `points` points in float64 on the calling thread. Inputs and outputs lie as [index][point].
void evaluate_program(const Program& program, std::span<const double> uniforms, std::size_t points,
                      std::span<const double> inputs, std::span<double> outputs);

}  // namespace pinnfleet::cpu
