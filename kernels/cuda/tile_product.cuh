// The product of small matrices in shared memory, by one warp: on the tensor cores or by plain multiply-adds.
//
// A warp computes Tiles tiles of 16×8, one below the other. Lane 4g + t holds columns 2t and 2t + 1 of two rows of
// each, as mma does, so the code around the product is the same for both kinds of arithmetic.
#pragma once

#include "kernels/cuda/block.cuh"

namespace pinnfleet::cuda {

constexpr int tile_rows = 16;
constexpr int tile_columns = 8;

// With `a` and `b` stored by rows of one stride:
enum class Product {
  forward,   // a·bᵀ; a lane's rows are g and g + 8
  backward,  // a·b; likewise
  gradient,  // aᵀ·b; its rows are 2g and 2g + 1, which it reads in one access
};

// Entry 2·r + c is the lane's row r, column c.
template <class Real, int Tiles>
using Fragments = std::array<std::array<Real, 4>, std::size_t(Tiles)>;

PINNFLEET_INLINE int lane_row() { return lane_index() / 4; }
PINNFLEET_INLINE int lane_column() { return lane_index() % 4 * 2; }

// Each lane sums its own entries, four terms at a time. Shared memory bounds it at about half the FMA peak.
template <Product Form, int Tiles, class Real>
PINNFLEET_INLINE Fragments<Real, Tiles> fma_product(const Real* a, const Real* b, int stride, int depth) {
  using Two = Pack<Real, 2>;
  using Four = Pack<Real, 4>;
  a += Form == Product::gradient ? 2 * lane_row() : lane_row() * stride;
  b += Form == Product::forward ? lane_column() * stride : lane_column();

  // Terms k to k + 3 of two neighbouring rows or columns.
  const auto along = [](const Real* from, int apart) { return std::array{Four::load(from), Four::load(from + apart)}; };
  const auto across = [stride](const Real* from) {
    std::array<Four, 2> terms;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Two pair = Two::load(from + j * stride);
      terms[0].v[j] = pair.v[0];
      terms[1].v[j] = pair.v[1];
    }
    return terms;
  };

  Fragments<Real, Tiles> sums{};
#pragma unroll 2
  for (int k = 0; k < depth; k += 4) {
    const auto right = Form == Product::forward ? along(b + k, stride) : across(b + k * stride);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const auto left = Form == Product::gradient ? across(a + k * stride + tile * tile_rows)
                                                  : along(a + tile * tile_rows * stride + k, 8 * stride);
#pragma unroll
      for (int j = 0; j < 16; ++j) sums[tile][j % 4] += left[j % 4 / 2].v[j / 4] * right[j % 2].v[j / 4];
    }
  }
  return sums;
}

// A float32 as the sum of two TF32 numbers, good to about 2^-22.
template <std::size_t Count>
struct Split {
  std::array<std::uint32_t, Count> high, low;

  // Rounding one operand's high part to nearest suffices to leave the dropped term low·low without a bias.
  PINNFLEET_INLINE Split(const std::array<float, Count>& x, bool to_nearest) {
#pragma unroll
    for (int k = 0; k < int(Count); ++k) {
      high[k] = (__float_as_uint(x[k]) + (to_nearest ? 0x1000U : 0U)) & 0xffffe000U;
      low[k] = __float_as_uint(x[k] - __uint_as_float(high[k]));
    }
  }
};

// Three TF32 products keep float32's accuracy. The small two have sums of their own, because the tensor cores truncate
// as they add. Where a's terms lie side by side, mma's terms t and t + 4 stand for 2t and 2t + 1: one access.
template <Product Form, int Tiles>
PINNFLEET_INLINE Fragments<float, Tiles> tensor_product(const float* a, const float* b, int stride, int depth) {
  using Two = Pack<float, 2>;
  const int term = Form == Product::gradient ? lane_column() / 2 : lane_column();
  const int next_term = (Form == Product::gradient ? 4 : 1) * stride;
  a += Form == Product::gradient ? term * stride + 2 * lane_row() : lane_row() * stride + term;
  b += Form == Product::forward ? lane_row() * stride + term : term * stride + lane_row();

  Fragments<float, Tiles> sums{};
  Fragments<float, Tiles> corrections{};
#pragma unroll 2
  for (int k = 0; k < depth; k += 8) {
    const Split<2> right(
        Form == Product::forward ? Two::load(b + k).v : std::array{b[k * stride], b[k * stride + next_term]}, true);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      std::array<float, 4> terms;
      if constexpr (Form == Product::gradient) {
        const Two first = Two::load(a + k * stride + tile * tile_rows);
        const Two second = Two::load(a + k * stride + tile * tile_rows + next_term);
        terms = {first.v[0], first.v[1], second.v[0], second.v[1]};
      } else {
        const Two upper = Two::load(a + tile * tile_rows * stride + k);
        const Two lower = Two::load(a + (tile * tile_rows + 8) * stride + k);
        terms = {upper.v[0], lower.v[0], upper.v[1], lower.v[1]};
      }
      const Split<4> left(terms, false);
      mma_tf32(corrections[tile], left.low, right.high);
      mma_tf32(sums[tile], left.high, right.high);
      mma_tf32(corrections[tile], left.high, right.low);
    }
  }
#pragma unroll
  for (int k = 0; k < 4 * Tiles; ++k) sums[k / 4][k % 4] += corrections[k / 4][k % 4];
  return sums;
}

// `depth` is rounded up to a multiple of 8 at most; the terms that this adds must be zero.
template <Math Kind, Product Form, int Tiles, class Real>
PINNFLEET_INLINE Fragments<Real, Tiles> tile_product(const Real* a, const Real* b, int stride, int depth) {
  if constexpr (Kind == Math::tf32x3) {
    return tensor_product<Form, Tiles>(a, b, stride, depth);
  } else {
    return fma_product<Form, Tiles>(a, b, stride, depth);
  }
}

}  // namespace pinnfleet::cuda
