// Straight-line programs: the form in which models and losses reach the backends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pinnfleet {

// Comparisons give 0 or 1.
enum class Op : std::uint16_t {
  // Computed on whole SIMD vectors.
  copy,
  neg,
  abs,
  floor,
  sqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  add,
  sub,
  mul,
  div,
  less,
  less_equal,
  equal,
  mul_add,      // a·b + c
  mul_sub,      // a·b - c
  neg_mul_add,  // c - a·b
  select,       // a != 0 ? b : c
  // Computed lane by lane.
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  erf,
  erfc,
  atan2,
  pow,
  bessel_j,     // at a, of the whole order b
  bessel_y,     // likewise
  table,        // at a, the table that starts at Program::tables[b], where b is a plain index
  table_slope,  // its derivative
  // Works in place on growth_slots(n) slots from `out` on, with n = a. Before: a gate, then an n×n matrix by rows.
  // After: Σ max(Re λ, 0), then its gradient in the matrix. Lanes whose gate is zero get zeros.
  growth,
};

// An operand k ≥ 0 is slot k, which holds a value for each point. An operand ~k < 0 is the same at all points: entry k
// of the uniforms followed by the constants. Operands that an operation does not use are 0.
struct alignas(16) Instruction {
  Op op;
  std::uint16_t out;
  std::int32_t a, b, c;
};

struct Program {
  int inputs = 0;    // arrive in the first slots, which the code may overwrite
  int uniforms = 0;  // values that the caller gives once for all points
  int slots = 0;
  std::vector<Instruction> code;
  std::vector<double> constants;
  std::vector<double> tables;  // each: the count, the first and last abscissa, then the values
  std::vector<int> outputs;    // the slot of each result; slots may repeat
};

// Evaluates a program at one point at a time, on the host, in float64.
class PointEvaluator {
 public:
  // `program` must outlive the evaluator.
  PointEvaluator(const Program& program, std::span<const double> uniforms);
  void operator()(std::span<const double> inputs, std::span<double> outputs);

 private:
  const Program* program_;
  std::vector<double> registers_;
};

}  // namespace pinnfleet
