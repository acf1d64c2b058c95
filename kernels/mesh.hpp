// Choosing a run's panels: few enough to be fast, and short where the network is sharp.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/portable.hpp"
#include "kernels/spectral_tables.hpp"
#include "kernels/task.hpp"

namespace pinnfleet {

constexpr int mesh_check_interval = 16;   // steps
constexpr int mesh_retry_interval = 128;  // steps after which a run that went dense or direct tries few panels again
constexpr float mesh_aim = 0.3F;          // the share of the allowed squared error to plan for

// The limits within which a backend evaluates nodes.
struct MeshLimits {
  int granule;  // this many nodes cost as much as one
  int points;

  // The most panels that cost as much as `panels`.
  [[nodiscard]] constexpr int fill(int panels) const {
    return (round_up(node_count(panels), granule) - 1) / panel_gaps;
  }
  // With a ninth as many nodes as points, their rounding averages to within three times that of direct evaluation.
  [[nodiscard]] constexpr int dense_panels() const { return fill(divide_up(points, 9 * panel_gaps)); }
  // Beyond this, direct evaluation is about as fast.
  [[nodiscard]] constexpr int most_panels() const {
    const int nodes = points * 3 / 4 / granule * granule;
    return std::min(std::max(nodes - 1, 0) / panel_gaps, int{Mesh::max_panels});
  }
};

PINNFLEET_INLINE void start_mesh(Mesh& mesh, const MeshLimits& limits, bool dense) {
  mesh.dense = dense ? 1 : 0;
  mesh.panels = std::min(limits.fill(6), limits.most_panels());
  if (dense) mesh.panels = limits.dense_panels() <= limits.most_panels() ? limits.dense_panels() : 0;
  mesh.adjoint_floors = {};
  for (int p = 1; p <= mesh.panels; ++p) mesh.edges[p] = float(p) / float(mesh.panels);
}

// Moves the edges so that all panels share the allowed error equally, and changes their number as the last check
// suggests. After a check that failed there are more panels than before, or none: direct evaluation.
PINNFLEET_OUTLINE inline void adapt_mesh(Mesh& mesh, MeshLimits limits, bool failed) {
  constexpr float order = 21;          // a panel's excess goes as this power of its length
  constexpr float hysteresis = 0.95F;  // fewer panels must suffice with this margin
  constexpr float shortest = 0x1p-12F;

  // From here on, `excess` holds how many panels each should become.
  auto& demand = mesh.excess;
  float total = 0;
  float excess = 0;
  for (int p = 0; p < mesh.panels; ++p) {
    excess += demand[p];
    const float ratio = std::pow(demand[p] * float(mesh.panels) / mesh_aim, 1 / order);
    demand[p] = ratio < 3 ? std::max(ratio, 0.5F) : 3;
    total += demand[p];
  }
  const auto holding = [&](float count) { return limits.fill(static_cast<int>(std::ceil(count))); };
  int panels = holding(total);
  if (panels < mesh.panels) panels = std::min(holding(total / hysteresis), mesh.panels);
  if (mesh.dense != 0) panels = std::max(panels, limits.dense_panels());
  if (failed) panels = std::max(panels, limits.fill(mesh.panels + 1));
  if (panels > limits.most_panels()) {
    if (failed && mesh.panels == limits.most_panels()) {
      mesh.panels = 0;
      return;
    }
    panels = limits.most_panels();
  }

  // Errors far below the limit say little about where the edges should be.
  if (panels == mesh.panels && !failed && excess < mesh_aim / 4) return;

  std::array<float, Mesh::max_panels + 1> edges;
  float below = 0;
  bool too_short = false;
  edges[0] = 0;
  for (int k = 1, p = 0; k <= panels; ++k) {
    const float share = total * float(k) / float(panels);
    while (p + 1 < mesh.panels && below + demand[p] < share) below += demand[p++];
    edges[k] = k == panels ? 1 : mesh.edges[p] + (mesh.edges[p + 1] - mesh.edges[p]) * (share - below) / demand[p];
    too_short = too_short || edges[k] - edges[k - 1] < shortest;
  }
  if (too_short && !failed) return;
  mesh.panels = too_short ? 0 : panels;
  for (int k = 0; k <= panels; ++k) mesh.edges[k] = edges[k];
}

}  // namespace pinnfleet
