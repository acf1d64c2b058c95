// The regime methods on the CPU: a run to a thread.
#pragma once

#include <memory>

#include "kernels/regimes/machine.hpp"

namespace pinnfleet::cpu {

std::unique_ptr<regimes::Machine> make_regimes_machine(int threads);

// The entry points of one instruction set. Each does the share of one worker.
struct RegimeKernels {
  int pack_bytes;
  void (*serve_float)(const regimes::Launch<float>&, int worker);
  void (*serve_double)(const regimes::Launch<double>&, int worker);
  void (*integrate)(const regimes::Integration&, int worker);
};

// Those of the best instruction set that this processor has.
RegimeKernels best_regime_kernels();

}  // namespace pinnfleet::cpu
