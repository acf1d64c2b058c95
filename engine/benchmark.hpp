// The throughput of each kernel and command on this machine.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "kernels/backend.hpp"

namespace pinnfleet {

struct Throughput {
  std::string name;
  double rate;
  std::string unit;
  // The arithmetic of the network's products, over the measured peak of the same device and precision; 0 if not known.
  double share_of_peak = 0;
};

// Takes about half a minute, and reports each figure as it comes. Commands write their results to `scratch`.
void run_benchmarks(const std::function<std::unique_ptr<Backend>()>& open_backend, int threads,
                    const std::filesystem::path& scratch, const std::function<void(const Throughput&)>& report);

}  // namespace pinnfleet
