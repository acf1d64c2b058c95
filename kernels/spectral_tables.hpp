// The constants of spectral evaluation.
//
// A run's span is cut into panels. The network gives a value and a slope at each of a panel's six nodes, of which
// neighbours share one. Those twelve numbers fix a Chebyshev series of twelve terms (Hermite interpolation).
//
// The nodes are Gauss-Lobatto's, rounded to 256ths of the panel. With edges of 16 significant bits they are exact in
// float32; differentiating the series would magnify any error in their place.
//
// To check a mesh, the network is also evaluated at a probe in each gap between nodes. A probe lies a quarter of the
// way across, since the error of the slope vanishes near the middle. One lies right beside a node instead, where all
// error in the value is the network's own rounding.
#pragma once

#include <array>

#include "kernels/run.hpp"

namespace pinnfleet {

constexpr int panel_nodes = 6;
constexpr int panel_gaps = panel_nodes - 1;
constexpr int rounding_probe = 3;
constexpr int panel_terms = 2 * panel_nodes;

constexpr int node_count(int panels) { return panel_gaps * panels + 1; }
constexpr int max_nodes = node_count(Mesh::max_panels);

template <class Real>
struct SpectralTables {
  using Matrix = std::array<std::array<Real, panel_terms>, panel_terms>;

  enum Kind { interpolant, derivative, slopes_alone, kinds };

  // fit[kind][j][k]: what datum j (the values, then the slopes, on [-1, 1]) adds to term k of the interpolant, of its
  // derivative, or of the polynomial through the slopes alone.
  std::array<Matrix, kinds> fit;
  std::array<Matrix, kinds> unfit;                                  // their transposes
  std::array<std::array<Real, panel_terms>, panel_gaps> at_probes;  // each Chebyshev polynomial
  std::array<Real, panel_nodes> nodes;                              // on [0, 1]
  std::array<Real, panel_gaps> probes;                              // likewise
};

template <class Real>
SpectralTables<Real> spectral_tables();

}  // namespace pinnfleet
