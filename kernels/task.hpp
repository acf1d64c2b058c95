// A Problem and a Run as plain data in a backend's own memory and precision.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "kernels/backend.hpp"
#include "kernels/spectral_tables.hpp"

namespace pinnfleet {

template <class Integer>
constexpr Integer divide_up(Integer n, Integer unit) {
  return (n + unit - 1) / unit;
}
template <class Integer>
constexpr Integer round_up(Integer n, Integer unit) {
  return divide_up(n, unit) * unit;
}

template <class Real>
struct ProgramView {
  const Instruction* code = nullptr;
  const Real* constants = nullptr;
  const Real* tables = nullptr;
  const int* outputs = nullptr;
  int length = 0;
  int constant_count = 0;
  int uniforms = 0;
  int slots = 0;  // 0 if there is no such program
};

inline ProgramView<double> view_of(const Program& program) {
  return {program.code.data(),
          program.constants.data(),
          program.tables.data(),
          program.outputs.data(),
          static_cast<int>(program.code.size()),
          static_cast<int>(program.constants.size()),
          program.uniforms,
          program.slots};
}

template <class Real>
struct Task {
  NetworkShape network;
  int channels;  // of a jet
  int rows;      // of the network's jet: channels × outputs
  int points;
  Sampler sampler;
  Evaluation evaluation;
  ProgramView<Real> plain, initial;
  const ProgramView<Real>* penalised;
  const SpectralTables<Real>* tables;
};

// The part of a Run that has a fixed size, less its history.
struct RunRecord {
  RunSettings settings;
  RunStatus status = RunStatus::finished;
  int step = 0;
  int history_count = 0;
  Mesh mesh;
  LossSample loss;  // the sums of the step under way

  // Whether the history keeps this step's loss.
  [[nodiscard]] constexpr bool in_history() const {
    return step == settings.steps || step % (1 + (settings.steps - 1) / (max_history - 2)) == 0;
  }
  // Runs are served in falling order of this. While others wait for a slot, the runs with the least work left go
  // first. Once the fleet is `draining`, those with the most do, so that all end together and no worker idles.
  [[nodiscard]] constexpr float priority(int points, bool draining) const {
    constexpr int points_per_site = 32;  // the loss head is this much cheaper than the network
    const int sites = mesh.panels > 0 ? node_count(mesh.panels) + points / points_per_site : points;
    return (float(settings.steps - step) + 1) * float(draining ? sites : -sites);
  }
};

// More runs than workers take turns; see RunRecord::priority.
constexpr std::int64_t slots_per_worker = 4;

// Whether a worker that took the run at `first_step` stays with it. The closing sample does not count as a step.
constexpr bool goes_on(const RunRecord& run, int first_step, int steps) {
  return run.status == RunStatus::training && (run.step - first_step < steps || run.step == run.settings.steps);
}

inline std::int64_t nanoseconds_of(const Budget& budget) {
  return static_cast<std::int64_t>(std::clamp(budget.seconds, 0.0, 1e9) * 1e9);
}

inline RunRecord record_of(const Run& run) {
  return {run.settings, run.status, run.step, static_cast<int>(run.history.size()), run.mesh, {}};
}

// The Run without its arrays of numbers.
inline Run run_of(const RunRecord& record, const LossSample* history) {
  return {record.settings,
          {},
          record.status,
          record.step,
          {},
          {},
          {},
          record.mesh,
          {history, history + record.history_count}};
}

// In these two, keep(std::vector<T>) moves an array into the backend's memory and returns where it lies there.
template <class Real, class Keep>
ProgramView<Real> place_program(const Program& program, Keep& keep) {
  return {keep(program.code),
          keep(std::vector<Real>(program.constants.begin(), program.constants.end())),
          keep(std::vector<Real>(program.tables.begin(), program.tables.end())),
          keep(program.outputs),
          static_cast<int>(program.code.size()),
          static_cast<int>(program.constants.size()),
          program.uniforms,
          program.slots};
}

template <class Real, class Keep>
Task<Real> place_problem(const Problem& problem, Keep& keep) {
  std::vector<ProgramView<Real>> penalised;
  penalised.reserve(problem.penalised.size());
  for (const Program& program : problem.penalised) penalised.push_back(place_program<Real>(program, keep));
  return {problem.network,
          problem.order + 1,
          (problem.order + 1) * problem.network.outputs,
          problem.points,
          problem.sampler,
          problem.evaluation,
          place_program<Real>(problem.plain, keep),
          problem.initial ? place_program<Real>(*problem.initial, keep) : ProgramView<Real>(),
          keep(penalised),
          keep(std::vector{spectral_tables<Real>()})};
}

}  // namespace pinnfleet
