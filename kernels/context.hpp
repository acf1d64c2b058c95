// What a worker (a CPU thread or a CUDA block) holds while it trains a run, apart from the network.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/task.hpp"

namespace pinnfleet {

// Arrays that are read in packs have this many Reals to spare at their end, and are aligned to as many.
constexpr int pack_padding = 16;

template <class Real>
struct Context {
  Task<Real> task;
  RunRecord run;
  ProgramView<Real> penalised;  // the run's own
  const Real* uniforms;
  LossSample* history;
  Real inverse_time_scale;

  // A site is a place where the network is evaluated, given as the network's input s.
  Real* points;                  // the step's collocation points in rising order, then the start
  Real* nodes;                   // max_nodes sites
  Real* jets;                    // [row][site]: the network's jets, which the loss head replaces by their adjoints
  int jets_stride;               // at least max_nodes
  Real* probe_jets;              // [row][max_nodes]
  Real* scratch;                 // for the loss head: scratch_size() Reals
  Real* near;                    // faster scratch, which the loss head prefers where it suffices
  std::array<int, 2> near_size;  // how much of that is free in a direct and in a spectral step

  // Of the step under way.
  Real coefficient;
  bool measured;  // whether the loss is summed
  bool checked;   // whether the mesh is checked
  bool probed;    // whether probe_jets belong to the mesh as it is, and it has not failed
  const ProgramView<Real>* program;
  std::array<Real, Mesh::max_panels + 1> edges;        // the mesh's, as sites
  std::array<int, Mesh::max_panels + 1> first_points;  // of each panel
  std::array<Real, 8> partial_sums;                    // for the team's own use

  constexpr void take(const RunRecord& record, const Real* run_uniforms, LossSample* run_history) {
    run = record;
    penalised = record.settings.penalty < 0 ? ProgramView<Real>() : task.penalised[record.settings.penalty];
    uniforms = run_uniforms;
    history = run_history;
    inverse_time_scale = Real(1 / record.settings.time_scale);
  }
};

// Spectral evaluation keeps the series, their moments and the adjoint of the initial condition in the scratch. The
// mesh's check borrows the place of the moments, for 15 jets and their sites a panel.
constexpr int series_size(int panels, int rows) { return round_up(panels * rows * panel_terms, pack_padding); }
constexpr int moments_size(int panels, int rows) { return panels * (rows + 1) * pack_padding; }
constexpr int spectral_scratch_size(int panels, int rows) {
  return series_size(panels, rows) + moments_size(panels, rows) + round_up(rows, pack_padding);
}

// For a team that interprets up to `batch` points at once.
inline std::size_t scratch_size(const Problem& problem, int batch) {
  const auto file_size = [&](const Program& program) {
    return (program.uniforms + program.constants.size()) * pack_padding + std::size_t(program.slots) * batch;
  };
  std::size_t largest = std::max(file_size(problem.plain), problem.initial ? file_size(*problem.initial) : 0);
  for (const Program& program : problem.penalised) largest = std::max(largest, file_size(program));
  const int rows = (problem.order + 1) * problem.network.outputs;
  return spectral_scratch_size(Mesh::max_panels, rows) + largest + pack_padding;
}

}  // namespace pinnfleet
