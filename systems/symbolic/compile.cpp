#include "systems/symbolic/compile.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "systems/symbolic/schedule.hpp"

namespace pinnfleet::symbolic {
namespace {

// Chooses instructions. A node may be stored as its negative, where that saves a negation, and a product that only
// sums read is fused into them.
class Lowering {
 public:
  Lowering(const Graph& graph, int inputs, int uniforms, std::span<const Ref> hoisted)
      : graph_(graph), plans_(graph.size()) {
    program_.inputs = inputs;
    program_.uniforms = uniforms;
    for (const Ref ref : hoisted) {
      plans_[ref.node].hoisted = true;
      plans_[ref.node].operand = ~program_.uniforms++;
    }
    for (int k = 0; k < inputs; ++k) steps_.push_back({.operands = {}, .slot = k, .given = true});
  }

  Program run(std::span<const Ref> outputs) {
    count_uses(outputs);
    for (const Ref output : outputs) need(output, true);
    for (int id = graph_.size() - 1; id >= 0; --id) {
      if (plans_[id].needed && !plans_[id].hoisted) plan(id);
    }
    for (int id = 0; id < graph_.size(); ++id) {
      if (plans_[id].needed && !plans_[id].hoisted) lower(id);
    }
    std::map<int, int> copies;
    std::vector<int> values;
    for (const Ref output : outputs) {
      const int operand = exact(output);
      if (operand < 0 && !copies.contains(operand)) copies[operand] = emit(Op::copy, {operand});
      values.push_back(operand < 0 ? copies[operand] : operand);
    }
    schedule(steps_, values, program_);
    return std::move(program_);
  }

 private:
  struct Plan {
    int uses = 0;
    int uses_by_sums = 0;
    bool hoisted = false;
    bool needed = false;
    std::optional<bool> wish;  // whether its readers would have it stored as its negative
    int fused = -1;            // of a sum: the operand that is a fused product
    int operand = 0;           // where it is stored
    bool negative = false;     // whether that holds its negative
    int opposite = -1;         // the step that negates it, if there is one
  };

  void count_uses(std::span<const Ref> outputs) {
    for (const Ref output : outputs) ++plans_[output.node].uses;
    for (int id = graph_.size() - 1; id >= 0; --id) {
      if (plans_[id].uses == 0 || plans_[id].hoisted) continue;
      for (const Ref operand : graph_.operands(id)) {
        ++plans_[operand.node].uses;
        if (graph_.is({id}, Op::add)) ++plans_[operand.node].uses_by_sums;
      }
    }
  }

  // `firmly`: a reader must have exactly this value. Otherwise it is a preference, if there is none yet.
  void need(Ref ref, bool firmly) {
    Plan& plan = plans_[ref.node];
    plan.needed = true;
    if (firmly || !plan.wish) plan.wish = ref.negated;
  }

  void need_either_sign(std::span<const Ref> refs) {
    for (const Ref ref : refs) plans_[ref.node].needed = true;
  }

  [[nodiscard]] int fusable_side(std::span<const Ref> terms) const {
    int best = -1;
    for (int side = 0; side < 2; ++side) {
      const Plan& term = plans_[terms[side].node];
      if (!graph_.is(terms[side], Op::mul) || term.hoisted || term.uses != term.uses_by_sums) continue;
      if (best < 0 || term.uses <= plans_[terms[best].node].uses) best = side;
    }
    return best;
  }

  void plan(int id) {
    const Op op = graph_.node(id).op;
    const auto operands = graph_.operands(id);
    Plan& plan = plans_[id];
    const auto pass_wish = [&](Ref operand) {
      if (plan.wish) need(operand.negated_if(*plan.wish), false);
    };
    if (op == Op::add) {
      plan.fused = fusable_side(operands);
      for (int side = 0; side < 2; ++side) {
        need_either_sign(side == plan.fused ? graph_.operands(operands[side].node) : operands.subspan(side, 1));
        if (side != plan.fused) pass_wish(operands[side]);
      }
    } else if (op == Op::select) {
      need_either_sign(operands);
      for (const Ref branch : operands.subspan(1)) pass_wish(branch);
    } else if (op == Op::div || is_odd(op)) {
      need_either_sign(operands);
      pass_wish(operands[0]);
    } else if (op == Op::mul || is_even(op) || is_comparison(op)) {
      need_either_sign(operands);
    } else {
      for (const Ref operand : operands) need(operand, true);
    }
  }

  static bool is_comparison(Op op) { return op == Op::less || op == Op::less_equal || op == Op::equal; }
  [[nodiscard]] bool is_constant(Ref ref) const { return graph_.node(ref.node).kind == Kind::constant; }
  // Whether stored(ref) holds the negative of `ref`. Constants come in either sign.
  [[nodiscard]] bool is_flipped(Ref ref) const { return !is_constant(ref) && ref.negated != plans_[ref.node].negative; }

  int stored(Ref ref) {
    const auto value = graph_.value_of(ref);
    if (!value) return plans_[ref.node].operand;
    const auto [entry, fresh] = constants_.try_emplace(ref, static_cast<int>(program_.constants.size()));
    if (fresh) program_.constants.push_back(*value);
    return ~(program_.uniforms + entry->second);
  }

  int exact(Ref ref) {
    if (!is_flipped(ref)) return stored(ref);
    int& opposite = plans_[ref.node].opposite;
    if (opposite < 0) opposite = emit(Op::neg, {stored(ref)});
    return opposite;
  }

  int emit(Op op, std::vector<int> operands, int index = 0) {
    steps_.push_back({.op = op, .operands = std::move(operands), .index = index});
    return static_cast<int>(steps_.size()) - 1;
  }

  // Whether the factors of a product or quotient, as `factors` gives them, make its negative.
  [[nodiscard]] bool factors_flip(Ref product) const {
    const auto both = graph_.operands(product.node);
    if (is_constant(both[0]) || is_constant(both[1])) return false;
    return product.negated != (is_flipped(both[0]) != is_flipped(both[1]));
  }

  std::vector<int> factors(Ref product) {
    const Ref a = graph_.operands(product.node)[0];
    const Ref b = graph_.operands(product.node)[1];
    const bool flip = product.negated != (is_flipped(a) != is_flipped(b));
    return {stored(a.negated_if(flip)), stored(b.negated_if(flip))};  // only a constant takes the sign
  }

  void lower_sum(int id) {
    Plan& plan = plans_[id];
    const int side = std::max(plan.fused, 0);
    const auto term = [&](int k) { return graph_.operands(id)[k].negated_if(plan.negative); };
    const auto first_flips = [&] { return plan.fused >= 0 ? factors_flip(term(side)) : is_flipped(term(side)); };
    if (first_flips() && is_flipped(term(1 - side))) plan.negative = !plan.negative;
    const int second = stored(term(1 - side));
    const bool second_flips = is_flipped(term(1 - side));
    if (plan.fused >= 0) {
      std::vector<int> operands = factors(term(side));
      operands.push_back(second);
      const Op with_product_kept = second_flips ? Op::mul_sub : Op::mul_add;
      plan.operand = emit(first_flips() ? Op::neg_mul_add : with_product_kept, operands);
    } else if (first_flips()) {
      plan.operand = emit(Op::sub, {second, stored(term(side))});
    } else {
      plan.operand = emit(second_flips ? Op::sub : Op::add, {stored(term(side)), second});
    }
  }

  void lower_product(int id, Op op) {
    Plan& plan = plans_[id];
    const Ref product = {id, plan.negative};
    std::vector<int> operands = factors(product);
    if (factors_flip(product) && op == Op::mul && plan.wish) {
      operands.push_back(stored(Ref{}));
      op = Op::neg_mul_add;
    } else if (factors_flip(product)) {
      plan.negative = !plan.negative;
    }
    plan.operand = emit(op, operands);
  }

  // The block lies right after the inputs. A value that nothing else reads is computed straight into it.
  int lower_growth(int id) {
    std::vector<int> entries;
    for (const Ref entry : graph_.operands(id)) {
      int value = is_flipped(entry) ? emit(Op::neg, {stored(entry)}) : stored(entry);
      const bool shared = !is_flipped(entry) && plans_[entry.node].uses > 1;
      if (value < 0 || steps_[value].given || shared) value = emit(Op::copy, {value});
      steps_[value].slot = program_.inputs + static_cast<int>(entries.size());
      entries.push_back(value);
    }
    const int step = emit(Op::growth, entries, graph_.node(id).index);
    steps_[step].slot = program_.inputs;
    return step;
  }

  void lower(int id) {
    const Node node = graph_.node(id);
    Plan& plan = plans_[id];
    if (node.kind == Kind::operation) {
      plan.negative = plan.wish.value_or(false);
      if (node.op == Op::add) {
        lower_sum(id);
      } else if (node.op == Op::mul || node.op == Op::div) {
        lower_product(id, node.op);
      } else {
        lower_function(id, node);
      }
    } else if (node.kind == Kind::part) {
      plan.operand = static_cast<int>(steps_.size());
      steps_.push_back({.operands = {stored(node.operands[0])}, .slot = program_.inputs + node.index, .given = true});
    } else {
      plan.operand = node.kind == Kind::input ? node.index : ~node.index;
    }
  }

  void lower_function(int id, const Node& node) {
    const auto& [a, b, c] = node.operands;
    Plan& plan = plans_[id];
    plan.negative = false;
    if (node.op == Op::growth) {
      plan.operand = lower_growth(id);
    } else if (node.op == Op::select) {
      const bool free = is_constant(b) && is_constant(c);
      plan.negative = free ? plan.wish.value_or(false) : is_flipped(is_constant(b) ? c : b);
      plan.operand = emit(node.op, {stored(a), exact(b.negated_if(plan.negative)), exact(c.negated_if(plan.negative))});
    } else if (is_comparison(node.op) && is_flipped(is_constant(a) ? b : a)) {
      plan.operand = emit(node.op, {exact(b.negated_if(true)), exact(a.negated_if(true))});
    } else if (is_odd(node.op) || is_even(node.op)) {
      plan.negative = is_odd(node.op) && is_flipped(a);
      plan.operand = emit(node.op, {stored(a)});
    } else {
      std::vector<int> operands = {exact(a)};
      if (node.arity == 2) operands.push_back(exact(b));
      plan.operand = emit(node.op, operands, node.index);
      const bool lookup = node.op == Op::table || node.op == Op::table_slope;
      if (lookup && program_.tables.empty()) program_.tables = graph_.tables();
    }
  }

  const Graph& graph_;
  std::vector<Plan> plans_;
  std::vector<Step> steps_;
  std::map<Ref, int> constants_;
  Program program_;
};

}  // namespace

Program compile(const Graph& graph, std::span<const Ref> outputs, int inputs, int uniforms,
                std::span<const Ref> hoisted) {
  return Lowering(graph, inputs, uniforms, hoisted).run(outputs);
}

std::vector<Ref> hoistable(const Graph& graph, std::span<const Ref> outputs) {
  std::set<Ref> found;
  const auto consider = [&](Ref ref) {
    const Node node = graph.node(ref.node);
    if (node.kind == Kind::operation && !node.varies) found.insert({ref.node});
  };
  std::ranges::for_each(outputs, consider);
  for (const int id : graph.reachable(outputs)) {
    if (graph.node(id).varies) std::ranges::for_each(graph.operands(id), consider);
  }
  return {found.begin(), found.end()};
}

}  // namespace pinnfleet::symbolic
