#include "systems/sensitivity.hpp"

#include <algorithm>
#include <vector>

#include "systems/equations.hpp"
#include "systems/symbolic/compile.hpp"
#include "systems/symbolic/derivative.hpp"

namespace pinnfleet {
namespace {

using symbolic::Expr;
using symbolic::Ref;

// `roots` lie on `source`, a graph with the inputs and uniforms of the model's.
Program gradient_program(const Model& model, const symbolic::Graph& source, std::span<const Ref> roots,
                         std::span<const int> chosen, bool with_values) {
  symbolic::Graph graph;
  std::vector<Expr> inputs(1 + model.states.size());
  std::vector<Expr> uniforms(model.parameters.size());
  int input_count = 0;
  for (Expr& input : inputs) input = graph.input(input_count++);
  for (int k = 0; k < std::ssize(uniforms); ++k) uniforms[k] = graph.uniform(k);
  for (const int k : chosen) uniforms[k] = graph.input(input_count++);

  std::vector<Ref> outputs;
  for (const Expr& root : graph.copy_from(source, roots, inputs, uniforms)) {
    if (with_values) outputs.push_back(root);
    const std::vector<Expr> derivatives = gradient(root, input_count);
    outputs.insert(outputs.end(), derivatives.begin() + 1, derivatives.end());
  }
  return compile(graph, outputs, input_count, static_cast<int>(uniforms.size()));
}

bool is_step(const symbolic::Graph& graph, Ref ref) {
  return graph.is(ref, Op::less) || graph.is(ref, Op::less_equal) || graph.is(ref, Op::floor);
}

// A choice between the two sides of a comparison bends, but does not jump.
bool is_min_or_max(const symbolic::Graph& graph, const symbolic::Node& node) {
  if (node.op != Op::select || !graph.is(node.operands[0], Op::less)) return false;
  const auto sides = graph.operands(node.operands[0].node);
  const auto is_side = [&](Ref a, Ref b, bool flip) {
    return a.negated_if(flip) == sides[0] && b.negated_if(flip) == sides[1];
  };
  const auto [condition, yes, no] = node.operands;
  return is_side(yes, no, false) || is_side(no, yes, false) || is_side(yes, no, true) || is_side(no, yes, true);
}

}  // namespace

Program rate_gradient_program(const Model& model, std::span<const int> chosen) {
  return gradient_program(model, model.equations->graph, model.equations->rates, chosen, false);
}

Program quantity_program(const Model& model, std::span<const int> quantities, std::span<const int> chosen) {
  symbolic::Graph graph = model.equations->graph;
  const auto states = static_cast<int>(model.states.size());
  std::vector<Ref> roots;
  for (const int k : quantities) roots.push_back(k < states ? graph.input(1 + k) : model.equations->aux[k - states]);
  return gradient_program(model, graph, roots, chosen, true);
}

bool has_moving_switch(const Model& model, std::span<const int> chosen) {
  const symbolic::Graph& graph = model.equations->graph;
  std::vector<bool> moves(graph.size());
  for (const int id : graph.reachable(model.equations->rates)) {
    const symbolic::Node node = graph.node(id);
    if (node.kind == symbolic::Kind::input) moves[id] = node.index > 0;
    if (node.kind == symbolic::Kind::uniform) moves[id] = std::ranges::count(chosen, node.index) > 0;
    if (node.kind != symbolic::Kind::operation) continue;
    const auto operands = graph.operands(id);
    moves[id] = std::ranges::any_of(operands, [&](Ref operand) { return bool(moves[operand.node]); });
    if (is_step(graph, {id}) && moves[id] && std::ranges::count(model.equations->rates, id, &Ref::node) > 0)
      return true;
    const auto moving_step = [&](Ref operand) { return moves[operand.node] && is_step(graph, operand); };
    if (std::ranges::any_of(operands, moving_step) && !is_min_or_max(graph, node)) return true;
  }
  return false;
}

}  // namespace pinnfleet
