#include "systems/symbolic/derivative.hpp"

#include <algorithm>
#include <functional>
#include <numbers>

namespace pinnfleet::symbolic {
namespace {

// A share of an adjoint. It counts where the guard is not zero; elsewhere its value may be anything.
struct Share {
  Expr guard;
  Expr value;
};

// The derivative of result = op(a, b) in a.
Expr slope(const Node& node, Expr result, Expr a, Expr b) {
  Graph& graph = *a.graph;
  switch (node.op) {
    case Op::abs: return sign(a);
    case Op::sqrt: return 0.5 / result;
    case Op::exp: return result;
    case Op::log: return 1 / a;
    case Op::sin: return apply(Op::cos, a);
    case Op::cos: return -apply(Op::sin, a);
    case Op::tan: return result * result + 1;
    case Op::tanh: return 1 - result * result;
    case Op::asin: return pow(1 - a * a, -0.5);
    case Op::acos: return -pow(1 - a * a, -0.5);
    case Op::atan: return 1 / (a * a + 1);
    case Op::sinh: return apply(Op::cosh, a);
    case Op::cosh: return apply(Op::sinh, a);
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * apply(Op::exp, -(a * a));
    case Op::erfc: return -2 * std::numbers::inv_sqrtpi * apply(Op::exp, -(a * a));
    case Op::atan2: return b / (a * a + b * b);
    case Op::pow: return b * pow(a, select(b, b - 1, Ref{}));
    case Op::bessel_j:
    case Op::bessel_y: return 0.5 * (apply(node.op, a, b - 1) - apply(node.op, a, b + 1));
    case Op::table: return graph.apply(Op::table_slope, a, {}, {}, node.index);
    default: return graph.constant(0);
  }
}

class Sweep {
 public:
  explicit Sweep(Graph& graph) : graph_(graph), always_(graph.constant(1)) {}

  std::vector<Expr> run(Expr result, int inputs) {
    std::vector<Expr> derivatives(inputs, graph_.constant(0));
    send(result, {always_, always_});
    while (!pending_.empty()) {
      auto entry = pending_.extract(pending_.begin());
      const Share adjoint = merge(entry.mapped());
      const Node node = graph_.node(entry.key());
      if (node.kind != Kind::input) {
        spread(graph_.expr({entry.key()}), adjoint);
      } else if (node.index < inputs) {
        derivatives[node.index] = select(adjoint.guard, adjoint.value, Ref{});
      }
    }
    return derivatives;
  }

 private:
  void send(Ref target, Share share) {
    if (!graph_.node(target.node).varies || share.value.node == 0) return;
    pending_[target.node].push_back({share.guard, target.negated ? -share.value : share.value});
  }

  void send(Ref target, Share adjoint, Expr partial) {
    if (graph_.node(target.node).varies) send(target, {adjoint.guard, gathered_product(adjoint.value, partial)});
  }

  Share merge(std::vector<Share>& shares) {
    // A sum that starts with its plain terms takes each product in one fused instruction.
    std::stable_partition(shares.begin(), shares.end(),
                          [&](const Share& share) { return !graph_.is(share.value, Op::mul); });
    std::map<Ref, Expr> by_guard;
    for (const Share& share : shares) {
      const auto [entry, fresh] = by_guard.try_emplace(share.guard, share.value);
      if (!fresh) entry->second = entry->second + share.value;
    }
    if (by_guard.size() == 1) return {shares[0].guard, by_guard.begin()->second};
    Share total = {graph_.constant(0), graph_.constant(0)};
    for (const auto& [guard, value] : by_guard) {
      total = {select(graph_.expr(guard), always_, total.guard),
               total.value + select(graph_.expr(guard), value, Ref{})};
    }
    return total;
  }

  void spread(Expr result, Share adjoint) {
    if (const auto partials = graph_.partials_at(result.node)) {
      for (const Partial& partial : *partials) send(partial.operand, adjoint, graph_.expr(partial.derivative));
    } else if (const auto power = graph_.power_at(result.node)) {
      const Expr factor = graph_.constant(power->negated ? -power->exponent : power->exponent);
      send(power->base, {adjoint.guard, gathered_product(factor, adjoint.value)},
           pow(graph_.expr(power->base), power->exponent - 1));
    } else {
      chain_rule(result, adjoint);
    }
  }

  void chain_rule(Expr result, Share adjoint) {
    const Node node = graph_.node(result.node);
    const Expr a = graph_.expr(node.operands[0]);
    const Expr b = graph_.expr(node.operands[1]);
    const bool unguarded = adjoint.guard == always_;
    switch (node.op) {
      case Op::add:
        send(a, adjoint);
        send(b, adjoint);
        return;
      case Op::mul:
        send(a, adjoint, b);
        send(b, adjoint, a);
        return;
      case Op::div: quotient(result, a, b, adjoint); return;
      case Op::select:
        send(b, {unguarded ? a : select(a, adjoint.guard, Ref{}), adjoint.value});
        send(node.operands[2], {unguarded ? is_zero(a) : select(a, Ref{}, adjoint.guard), adjoint.value});
        return;
      case Op::atan2: send(b, adjoint, -a / (a * a + b * b)); break;
      case Op::pow: send(b, adjoint, result * apply(Op::log, select(a, a, always_))); break;
      default: break;
    }
    send(a, adjoint, slope(node, result, a, b));
  }

  void quotient(Expr result, Expr a, Expr b, Share adjoint) {
    const Share share = {adjoint.guard, b.varies() ? adjoint.value / b : gathered_product(adjoint.value, 1 / b)};
    send(a, share);
    // In a sigmoid a/(c + k·exp(z)) the exponential may overflow while the slope is zero, so it is kept out of it.
    for (int side = 0; side < 2 && graph_.is(b, Op::add); ++side) {
      const Expr rest = graph_.expr(graph_.operands(b.node)[1 - side]);
      if (const auto exponent = exponent_of(graph_.operands(b.node)[side])) {
        send(*exponent, adjoint, result * (rest / b - 1));
        send(rest, share, -result);
        return;
      }
    }
    send(b, share, -result);
  }

  // z, if `term` is k·exp(z) with a factor k that does not vary.
  [[nodiscard]] std::optional<Ref> exponent_of(Ref term) const {
    if (graph_.is(term, Op::mul)) {
      const auto factors = graph_.operands(term.node);
      const bool first_varies = graph_.node(factors[0].node).varies;
      if (first_varies == graph_.node(factors[1].node).varies) return std::nullopt;
      term = factors[first_varies ? 0 : 1];
    }
    if (!graph_.is(term, Op::exp) || !graph_.node(term.node).varies) return std::nullopt;
    return graph_.operands(term.node)[0];
  }

  Graph& graph_;
  Expr always_;
  std::map<int, std::vector<Share>, std::greater<>> pending_;  // users come out before their operands
};

}  // namespace

std::vector<Expr> gradient(Expr result, int inputs) { return Sweep(*result.graph).run(result, inputs); }

}  // namespace pinnfleet::symbolic
