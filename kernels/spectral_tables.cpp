#include "kernels/spectral_tables.hpp"

#include <Eigen/LU>
#include <cmath>

namespace pinnfleet {
namespace {

using Square = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic>;

// Takes a Chebyshev series to that of its derivative.
Square differentiation() {
  Square matrix = Square::Zero(panel_terms, panel_terms);
  for (int k = 1; k < panel_terms; ++k) {
    for (int j = k - 1; j >= 0; j -= 2) matrix(j, k) = j == 0 ? k : 2 * k;
  }
  return matrix;
}

}  // namespace

template <class Real>
SpectralTables<Real> spectral_tables() {
  const double inner = 37.0 / 128;
  const double outer = 98.0 / 128;
  const std::array<double, panel_nodes> nodes = {-1, -outer, -inner, inner, outer, 1};

  SpectralTables<Real> tables{};
  Square data(panel_terms, panel_terms);
  for (int j = 0; j < panel_nodes; ++j) {
    tables.nodes[j] = static_cast<Real>((nodes[j] + 1) / 2);
    for (int k = 0; k < panel_terms; ++k) data(j, k) = std::cos(k * std::acos(nodes[j]));
  }
  const std::array<double, panel_gaps> probes = {8, 45, 110, 166, 248};
  for (int j = 0; j < panel_gaps; ++j) {
    tables.probes[j] = static_cast<Real>(probes[j] / 256);
    for (int k = 0; k < panel_terms; ++k) {
      tables.at_probes[j][k] = static_cast<Real>(std::cos(k * std::acos(probes[j] / 128 - 1)));
    }
  }
  data.bottomRows(panel_nodes) = data.topRows(panel_nodes) * differentiation();
  std::array<Square, SpectralTables<Real>::kinds> fits = {data.inverse(), differentiation() * data.inverse(),
                                                          Square::Zero(panel_terms, panel_terms)};
  fits.back().topRightCorner(panel_nodes, panel_nodes) = Square(data.topLeftCorner(panel_nodes, panel_nodes)).inverse();
  for (std::size_t kind = 0; kind < fits.size(); ++kind) {
    for (int j = 0; j < panel_terms; ++j) {
      for (int k = 0; k < panel_terms; ++k) {
        tables.fit[kind][j][k] = tables.unfit[kind][k][j] = static_cast<Real>(fits[kind](k, j));
      }
    }
  }
  return tables;
}

template SpectralTables<float> spectral_tables();
template SpectralTables<double> spectral_tables();

}  // namespace pinnfleet
