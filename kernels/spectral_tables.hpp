// The constants of spectral evaluation.
//
// A run's span is cut into panels. The network gives a value and a slope at each of a panel's six nodes, of which
// neighbours share one. Those twelve numbers fix a Chebyshev series of twelve terms (Hermite interpolation).
//
// The nodes are Gauss-Lobatto's, rounded to 256ths of the panel. With edges of 16 significant bits they are exact in
// float32; differentiating the series would magnify any error in their place.
#pragma once

#include <array>

#include "kernels/run.hpp"

namespace pinnfleet {

constexpr int panel_nodes = 6;
constexpr int panel_terms = 2 * panel_nodes;

constexpr int node_count(int panels) { return (panel_nodes - 1) * panels + 1; }
constexpr int max_nodes = node_count(Mesh::max_panels);

template <class Real>
struct SpectralTables {
  using Matrix = std::array<std::array<Real, panel_terms>, panel_terms>;

  // fit[d][j][k]: what datum j (the values, then the slopes, on [-1, 1]) adds to term k of the interpolant (d = 0) or
  // of its derivative (d = 1).
  std::array<Matrix, 2> fit;
  std::array<Matrix, 2> unfit;  // their transposes
  std::array<Real, 16> nodes;   // on [0, 1]; the spare entries let the last row above be read as a whole pack
};

template <class Real>
SpectralTables<Real> spectral_tables();

}  // namespace pinnfleet
