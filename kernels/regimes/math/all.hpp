// The math of the regime methods, in the order of its dependencies. Like that of kernels/math, which it follows, it has
// no include guard or namespace of its own. It needs kernels/regimes/workspace.hpp.
//
// Its Team is that of kernels/math/step.hpp, with three more members. Columns come in whole packs.
//   multiply(factor, rows, depth, columns, in, out)       out[r] = Σ_k factor(r, k)·in[k]
//   add_products(a, a_rows, b, b_rows, columns, sums)     sums[i][j] += a[i]·b[j], summed over the columns
//   now()                                                 a clock, in nanoseconds
// Unless it says otherwise, each function here expects a barrier before it and ends with one.
// clang-format off
#include "kernels/regimes/math/cells.hpp"
#include "kernels/regimes/math/dense.hpp"
#include "kernels/regimes/math/lstm.hpp"
#include "kernels/regimes/math/triplet.hpp"
#include "kernels/regimes/math/code.hpp"
#include "kernels/regimes/math/generator.hpp"
#include "kernels/regimes/math/update.hpp"
#include "kernels/regimes/math/step.hpp"
#include "kernels/regimes/math/survey.hpp"
#include "kernels/regimes/math/runge_kutta.hpp"
// clang-format on
