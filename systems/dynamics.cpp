#include "systems/dynamics.hpp"

#include "systems/equations.hpp"
#include "systems/symbolic/compile.hpp"
#include "systems/symbolic/derivative.hpp"

namespace pinnfleet {
namespace {

Program program_of(const Model& model, const symbolic::Graph& graph, std::span<const symbolic::Ref> outputs) {
  return compile(graph, outputs, 1 + static_cast<int>(model.states.size()), static_cast<int>(model.parameters.size()));
}

}  // namespace

std::vector<symbolic::Ref> jacobian_rows(const Equations& equations, symbolic::Graph& graph, int first, int count) {
  std::vector<symbolic::Ref> entries;
  for (const symbolic::Ref rate : std::span(equations.rates).subspan(first, count)) {
    const auto row = gradient(graph.expr(rate), 1 + static_cast<int>(equations.rates.size()));
    entries.insert(entries.end(), row.begin() + 1, row.end());
  }
  return entries;
}

Program rate_program(const Model& model) { return program_of(model, model.equations->graph, model.equations->rates); }

Program jacobian_program(const Model& model, int first_row, std::optional<int> rows) {
  symbolic::Graph graph = model.equations->graph;
  const int count = rows.value_or(static_cast<int>(model.states.size()) - first_row);
  const auto entries = jacobian_rows(*model.equations, graph, first_row, count);
  return program_of(model, graph, entries);
}

Program aux_program(const Model& model) { return program_of(model, model.equations->graph, model.equations->aux); }

}  // namespace pinnfleet
