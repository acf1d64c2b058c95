// Trained networks on the host.
#pragma once

#include <memory>

#include "kernels/inference.hpp"

namespace pinnfleet::cpu {

class Inference {
 public:
  virtual ~Inference() = default;
  // With SIMD lanes across neurons, one time after another. It allocates nothing, so one thread calls it at a time.
  virtual void evaluate_few(const Query& query) = 0;
  // With lanes across times. Safe to call from several threads.
  virtual void evaluate_many(const Query& query) const = 0;
};

// `network` must outlive the result.
std::unique_ptr<Inference> make_inference(const TrainedNetwork& network);

}  // namespace pinnfleet::cpu
