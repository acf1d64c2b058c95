// A CUDA block as the Team of kernels/regimes/math.
//
// Its products take arrays of any shape, in shared or device memory, by plain multiply-adds. A thread holds a small
// tile of sums in registers and reads 16 bytes of each row at once; Workspace pads the rows so that a warp's reads do
// not collide.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/regimes/workspace.hpp"

namespace pinnfleet::cuda {

using namespace regimes;  // NOLINT(google-build-using-namespace): its math is compiled here

template <class Real>
PINNFLEET_INLINE Pack<Real> sigmoid(Pack<Real> z) {
  return Pack<Real>::of([&](int k) { return sigmoid(z.v[k]); });
}

#include "kernels/regimes/math/all.hpp"

// A thread takes one pack of `Height` rows. Rows past the end repeat the last, and are not stored.
template <int Height, class Real>
PINNFLEET_OUTLINE void multiply_rows(Factor<Real> factor, int rows, int depth, int columns, Rows<Real> in,
                                     Rows<Real> out) {
  using V = Pack<Real>;
  for_each_cell<Block<Real>>(divide_up(rows, Height), columns, [&](int group, int column) {
    std::array<V, Height> sums;
    std::array<const Real*, Height> weights;
#pragma unroll
    for (int r = 0; r < Height; ++r) {
      sums[r] = V(0);
      weights[r] = factor.data + std::min(group * Height + r, rows - 1) * factor.row_stride;
    }
#pragma unroll 4
    for (int k = 0; k < depth; ++k) {
      const V input = V::load(in.data + (k * in.stride + column));
#pragma unroll
      for (int r = 0; r < Height; ++r) sums[r] = mul_add(V(weights[r][k * factor.depth_stride]), input, sums[r]);
    }
#pragma unroll
    for (int r = 0; r < Height; ++r) {
      if (group * Height + r < rows) sums[r].store(out[group * Height + r] + column);
    }
  });
}

// A thread takes Side×Side sums, from rows that lie far apart, so that neighbouring lanes read neighbouring rows.
template <int Side, class Real>
PINNFLEET_OUTLINE void add_row_products(Rows<Real> a, int a_rows, Rows<Real> b, int b_rows, int columns, Real* totals) {
  using V = Pack<Real>;
  const int a_part = divide_up(a_rows, Side);
  const int b_part = divide_up(b_rows, Side);
  Block<Real>::for_each(a_part * b_part, [&](int task) {
    const auto a_row = [&](int k) { return task / b_part + k * a_part; };
    const auto b_row = [&](int k) { return task % b_part + k * b_part; };
    std::array<Real, std::size_t(Side) * Side> sums{};
#pragma unroll 2
    for (int column = 0; column < columns; column += V::lanes) {
      std::array<V, Side> left;
      std::array<V, Side> right;
#pragma unroll
      for (int k = 0; k < Side; ++k) {
        left[k] = V::load(a[std::min(a_row(k), a_rows - 1)] + column);
        right[k] = V::load(b[std::min(b_row(k), b_rows - 1)] + column);
      }
#pragma unroll
      for (int lane = 0; lane < V::lanes; ++lane) {
#pragma unroll
        for (int k = 0; k < Side * Side; ++k) sums[k] += left[k / Side].v[lane] * right[k % Side].v[lane];
      }
    }
#pragma unroll
    for (int k = 0; k < Side * Side; ++k) {
      if (a_row(k / Side) < a_rows && b_row(k % Side) < b_rows) {
        totals[a_row(k / Side) * b_rows + b_row(k % Side)] += sums[k];
      }
    }
  });
}

// Both products take the smallest tile that needs only one turn of the block's threads, or else their largest.
template <class Real>
struct RegimeBlock : Block<Real> {
  PINNFLEET_INLINE static void multiply(Factor<Real> factor, int rows, int depth, int columns, Rows<Real> in,
                                        Rows<Real> out) {
    const auto fits = [&](int height) {
      return divide_up(rows, height) * (columns / Pack<Real>::lanes) <= block_threads;
    };
    if (fits(1)) return multiply_rows<1>(factor, rows, depth, columns, in, out);
    if (fits(4)) return multiply_rows<4>(factor, rows, depth, columns, in, out);
    multiply_rows<6>(factor, rows, depth, columns, in, out);
  }
  PINNFLEET_INLINE static void add_products(Rows<Real> a, int a_rows, Rows<Real> b, int b_rows, int columns,
                                            Real* sums) {
    const auto fits = [&](int side) { return divide_up(a_rows, side) * divide_up(b_rows, side) <= block_threads; };
    if (fits(1)) return add_row_products<1>(a, a_rows, b, b_rows, columns, sums);
    if (fits(2)) return add_row_products<2>(a, a_rows, b, b_rows, columns, sums);
    add_row_products<3>(a, a_rows, b, b_rows, columns, sums);
  }
  PINNFLEET_INLINE static std::int64_t now() { return static_cast<std::int64_t>(nanoseconds()); }
};

}  // namespace pinnfleet::cuda
