// From an expression graph to a straight-line program.
#pragma once

#include <span>
#include <vector>

#include "kernels/program.hpp"
#include "systems/symbolic/graph.hpp"

namespace pinnfleet::symbolic {

// The program's uniforms are the graph's first `uniforms`, then the values of the nodes in `hoisted`.
Program compile(const Graph& graph, std::span<const Ref> outputs, int inputs, int uniforms,
                std::span<const Ref> hoisted = {});

// The largest subexpressions of `outputs` that are the same at all points, and so need computing only once.
std::vector<Ref> hoistable(const Graph& graph, std::span<const Ref> outputs);

}  // namespace pinnfleet::symbolic
