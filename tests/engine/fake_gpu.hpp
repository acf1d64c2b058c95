// A backend that calls itself a GPU, computes on the CPU, and can be made to misbehave.
#pragma once

#include <algorithm>
#include <functional>

#include "kernels/cpu/backend.hpp"
#include "kernels/regimes/machine.hpp"

namespace pinnfleet {

struct GpuQuirks {
  int slots = 32;
  int steps_a_call = INT_MAX;
  std::function<void(Run&)> distort = [](Run&) {};  // what Fleet::get returns
  std::function<std::unique_ptr<regimes::Machine>()> machine = [] {
    return cpu::make_backend(1)->make_regimes_machine();
  };
};

class FakeGpu final : public Backend {
 public:
  explicit FakeGpu(GpuQuirks quirks) : quirks_(std::move(quirks)) {}

  [[nodiscard]] DeviceInfo info() const override { return {"cuda", "Fake", "fma"}; }
  [[nodiscard]] std::unique_ptr<WindowAlgebra> make_window_algebra(const WindowLoad& load) const override {
    return cpu::make_backend(1)->make_window_algebra(load);
  }
  [[nodiscard]] std::unique_ptr<regimes::Machine> make_regimes_machine() const override { return quirks_.machine(); }
  [[nodiscard]] double measure_peak() const override { return cpu_->measure_peak(); }
  [[nodiscard]] std::unique_ptr<Fleet> make_fleet(const Problem& problem, std::int64_t runs) const override {
    return std::make_unique<FakeFleet>(*cpu_, problem, std::min<std::int64_t>(runs, quirks_.slots), quirks_);
  }

 private:
  // A CPU fleet for each slot.
  class FakeFleet final : public Fleet {
   public:
    FakeFleet(const Backend& cpu, const Problem& problem, std::int64_t slots, GpuQuirks quirks)
        : quirks_(std::move(quirks)) {
      while (std::ssize(slots_) < slots) slots_.push_back(cpu.make_fleet(problem, 1));
    }
    [[nodiscard]] int slots() const override { return static_cast<int>(slots_.size()); }
    void put(int slot, const Run& run) override { slots_.at(slot)->put(0, run); }
    [[nodiscard]] Run get(int slot) const override {
      Run run = slots_.at(slot)->get(0);
      quirks_.distort(run);
      return run;
    }
    Progress advance(const Budget& budget) override {
      Progress total;
      for (int slot = 0; slot < slots(); ++slot) {
        const Progress part = slots_[slot]->advance({3600, std::min(budget.steps, quirks_.steps_a_call)});
        total.steps += part.steps;
        if (!part.ended.empty()) total.ended.push_back(slot);
      }
      return total;
    }

   private:
    GpuQuirks quirks_;
    std::vector<std::unique_ptr<Fleet>> slots_;
  };

  GpuQuirks quirks_;
  std::unique_ptr<Backend> cpu_ = cpu::make_backend(1);
};

}  // namespace pinnfleet
