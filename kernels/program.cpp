#include "kernels/program.hpp"

#include "kernels/math/needs.hpp"

namespace pinnfleet {
namespace {

#include "kernels/math/scalar.hpp"

#include "kernels/math/growth.hpp"
#include "kernels/math/lane_functions.hpp"

#include "kernels/math/interpreter.hpp"

}  // namespace

PointEvaluator::PointEvaluator(const Program& program, std::span<const double> uniforms)
    : program_(&program), registers_(RegisterFile<double>::size(view_of(program), 1)) {
  const ProgramView<double> view = view_of(program);
  const auto file = RegisterFile<double>::over(registers_.data(), view, 1);
  for (int k = 0; k < view.uniforms + view.constant_count; ++k) file.fill(k, view, uniforms.data());
}

void PointEvaluator::operator()(std::span<const double> inputs, std::span<double> outputs) {
  const ProgramView<double> view = view_of(*program_);
  const auto file = RegisterFile<double>::over(registers_.data(), view, 1);
  std::copy(inputs.begin(), inputs.end(), file.slots);
  interpret(view, file, 0, 1);
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = file.slots[view.outputs[k]];
}

}  // namespace pinnfleet
