// Trains and measures runs of one design on one set of trajectories. All devices share this host code.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/regimes/machine.hpp"

namespace pinnfleet::regimes {

// The arrays are those of DataView. A set that is only predicted may leave `values` empty.
struct Dataset {
  int training = 0;
  int samples = 0;
  int observed = 0;
  int states = 0;
  double dt = 0;
  std::vector<double> windows, values, parameters, labels;
  std::vector<int> regimes;
};

// A run's result depends on its own record and weights alone: not on the other runs, nor on how calls cut up its steps.
class Learner {
 public:
  virtual ~Learner() = default;
  // The most runs that one call takes.
  [[nodiscard]] virtual int capacity() const = 0;
  // Each run that is still training makes at least one step.
  virtual void advance(std::span<RegimeRun> runs, const Budget& budget) = 0;
  // For each run, the numbers that Survey::Kind describes.
  [[nodiscard]] virtual std::vector<std::vector<double>> survey(std::span<const RegimeRun> runs,
                                                                const Survey& survey) = 0;
};

// `loss` is laid out as launch.hpp says. The machine must outlive the learner, whose capacity is at most `runs`.
std::unique_ptr<Learner> make_learner(const Machine& machine, const Design& design, const Dataset& data,
                                      const Program& loss, Precision precision, int runs);

// Gives [trajectory][sample][state] from `starts`, which lie as [trajectory][state]. `rates` is as for Integration.
std::vector<double> integrate(const Machine& machine, const Program& rates, const std::vector<double>& starts,
                              const std::vector<double>& parameters, int samples, double dt, int substeps);

}  // namespace pinnfleet::regimes
