// t-SNE (van der Maaten and Hinton, 2008), exact, for a few hundred points.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace pinnfleet::report {

// From [point][dimension] to [point][2]. The same input gives the same result.
std::vector<double> tsne(std::span<const double> points, std::size_t dimensions);

}  // namespace pinnfleet::report
