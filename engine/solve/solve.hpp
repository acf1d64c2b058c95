// Trajectories within a tolerance: marched, judged, and marched again more tightly where they miss it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/solve/march.hpp"

namespace pinnfleet {

constexpr double default_tolerance = 1e-6;
constexpr double least_tolerance = 1e-13;
constexpr double largest_tolerance = 0.1;

struct SolveTask {
  Scenario scenario;
  std::uint64_t seed = 0;
};

struct Solution {
  PiecewiseNetwork network;  // gives the states
  double t_end = 0;          // as asked
  double holds_until = 0;
  double error = 0;                   // the largest up to there, relative to each state's largest magnitude
  std::vector<double> window_errors;  // the same for each window
  int attempts = 0;
  std::string problem;  // why it holds no further; empty if it holds to the end

  [[nodiscard]] bool solved() const { return holds_until == t_end; }
  // One that holds nowhere.
  static Solution none(const Model& model, const Scenario& scenario, std::string problem);
  // [time][state]. Throws an InputError for a time at which it does not hold.
  [[nodiscard]] std::vector<double> states(std::span<const double> times) const;
  void require_times(std::span<const double> times) const;
};

// Solves the tasks as one batch. A tolerance that is missed is a result; bad input throws an InputError.
std::vector<Solution> solve_batch(const Model& model, std::span<const SolveTask> tasks, double tolerance,
                                  const Workplace& workplace);

// Throws an InputError for a tolerance that solve_batch does not take.
void check_tolerance(double tolerance);

// Whether a GPU is expected to march this many trajectories of the model sooner than `threads` cores, its start
// included.
bool marches_faster_on_gpu(const Model& model, std::int64_t trajectories, int threads);

}  // namespace pinnfleet
