// The products of a dense layer on a tile of 16 sites in shared memory, by one warp: on the tensor cores or by plain
// multiply-adds.
//
// A product gives Tiles tiles of 16×8. Lane 4g + t holds columns 2t and 2t + 1 of two rows of each, as mma does, so the
// code around a product is the same for both kinds of arithmetic.
#pragma once

#include "kernels/cuda/block.cuh"

namespace pinnfleet::cuda {

constexpr int tile_rows = 16;
constexpr int tile_columns = 8;
constexpr int tile_size = tile_rows * tile_columns;

enum class Product {
  forward,   // jets·weightsᵀ: a tile for each channel; a lane's rows are the sites g and g + 8
  backward,  // adjoints·weights: likewise
  gradient,  // adjointsᵀ·jets: a tile for each 16 output neurons; a lane's rows are 2g and 2g + 1
};

// A lane's part of a tile. Entry 2·column + row.
template <class Real>
using Quad = Pack<Real, 4>;
template <class Real, int Tiles>
using Fragments = std::array<Quad<Real>, std::size_t(Tiles)>;

PINNFLEET_INLINE int lane_row() { return lane_index() / 4; }
PINNFLEET_INLINE int lane_pair() { return lane_index() % 4; }
PINNFLEET_INLINE int lane_column() { return 2 * lane_pair(); }

// Jets lie as the lanes hold them: [8 neurons][channel][32 quads]. So a thread stores and loads 16 bytes at once, at
// offsets known at compile time. This is the place, within a tile, of the quad of sites g, g + 8 and neurons 2t, 2t
// + 1. The exchange keeps the gradient's transposed reads free of bank conflicts.
PINNFLEET_INLINE int quad_place(int g, int t) { return 16 * g + 4 * (t ^ (g & 2)); }

// Where this lane's rows begin in the gradient's transposed operand, and how far apart its tiles lie.
template <int Channels>
PINNFLEET_INLINE int transposed_start() {
  return lane_row() / 4 * Channels * tile_size;
}
template <Product Form, int Channels>
constexpr int tile_distance = Form == Product::gradient ? 2 * Channels* tile_size : tile_size;

// Each lane sums its own entries, a product of two 2×2 blocks at a time. Shared memory bounds this at about half the
// FMA peak.
template <Product Form, int Channels, int Tiles, class Real>
PINNFLEET_INLINE Fragments<Real, Tiles> fma_product(const Real* a, const Real* b, int stride, int depth) {
  using Two = Pack<Real, 2>;
  using Four = Quad<Real>;
  Fragments<Real, Tiles> sums;
#pragma unroll
  for (int tile = 0; tile < Tiles; ++tile) sums[tile] = Four(0);
  // right[2·column + term]. The gradient's left block is [2·row + term], the others' [2·term + row].
  const auto add_blocks = [&](const Real* left_blocks, const Four& right) {
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const Four left = Four::load(left_blocks + tile * tile_distance<Form, Channels>);
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const int row = k % 2;
        const int term = k / 4;
        sums[tile].v[k % 4] +=
            left.v[Form == Product::gradient ? 2 * row + term : 2 * term + row] * right.v[(k & 2) + term];
      }
    }
  };

  if constexpr (Form == Product::gradient) {
    a += transposed_start<Channels>();
#pragma unroll 1
    for (int channel = 0; channel < Channels; ++channel, a += tile_size, b += tile_size) {
#pragma unroll
      for (int g = 0; g < 8; ++g)
        add_blocks(a + quad_place(g, lane_row() % 4), Four::load(b + quad_place(g, lane_pair())));
    }
  } else {
    b += lane_column() * (Form == Product::forward ? stride : 1);
    const auto add_pair = [&](int t) {
      const Real* const block = b + 2 * t * (Form == Product::forward ? 1 : stride);
      const Two first = Two::load(block);
      const Two second = Two::load(block + stride);
      add_blocks(a + quad_place(lane_row(), t), Four::of([&](int k) {
                   return Form == Product::forward ? (k < 2 ? first : second).v[k % 2]
                                                   : (k % 2 == 0 ? first : second).v[k / 2];
                 }));
    };
#pragma unroll 1
    for (; depth > 6; depth -= 8, a += Channels * tile_size, b += 8 * (Form == Product::forward ? 1 : stride)) {
#pragma unroll
      for (int t = 0; t < 4; ++t) add_pair(t);
    }
#pragma unroll 1
    for (int t = 0; 2 * t < depth; ++t) add_pair(t);
  }
  return sums;
}

// A float32 as the sum of two TF32 numbers, good to about 2^-22.
template <std::size_t Count>
struct Split {
  std::array<std::uint32_t, Count> high, low;

  PINNFLEET_INLINE Split(const std::array<float, Count>& x, std::uint32_t rounding, std::uint32_t mask) {
#pragma unroll
    for (int k = 0; k < int(Count); ++k) {
      high[k] = (__float_as_uint(x[k]) + rounding) & mask;
      low[k] = __float_as_uint(x[k] - __uint_as_float(high[k]));
    }
  }
};

// Three TF32 products keep float32's accuracy. The small two have sums of their own, because the tensor cores truncate
// as they add. The order of terms is free, so mma's terms t and t + 4 stand for the two that lie side by side.
template <Product Form, int Channels, int Tiles>
PINNFLEET_INLINE Fragments<float, Tiles> tensor_product(const float* a, const float* b, int stride, int depth) {
  using Two = Pack<float, 2>;
  // The stride is even. Were the mask a constant, ptxas would drop it as idle and then copy the operands into order.
  const std::uint32_t mask = 0xffffe000U | (stride & 1);
  std::array<std::array<float, 4>, Tiles> sums{};
  std::array<std::array<float, 4>, Tiles> corrections{};
  const auto add_terms = [&](const float* left_quads, const std::array<float, 2>& right_terms) {
    // Rounding one operand to nearest suffices to leave the dropped product of the low parts without a bias.
    const Split<2> right(right_terms, 0x1000, mask);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const auto q = Quad<float>::load(left_quads + tile * tile_distance<Form, Channels>).v;
      const Split<4> left(Form == Product::gradient ? std::array{q[0], q[2], q[1], q[3]} : q, 0, mask);
      mma_tf32(corrections[tile], left.high, right.low);
      mma_tf32(sums[tile], left.high, right.high);
      mma_tf32(corrections[tile], left.low, right.high);
    }
  };

  if constexpr (Form == Product::gradient) {
    a += transposed_start<Channels>() + quad_place(lane_pair(), lane_row() % 4);
    b += quad_place(lane_pair(), lane_row() / 2) + lane_row() % 2 * 2;
#pragma unroll
    for (int k = 0; k < Channels * tile_size; k += tile_size / 2) add_terms(a + k, Two::load(b + k).v);
  } else {
    a += quad_place(lane_row(), lane_pair());
    b += Form == Product::forward ? lane_row() * stride + lane_column() : lane_column() * stride + lane_row();
    // The first pass stands apart, since its sums start from zero.
    const auto pass = [&] {
      add_terms(a, Form == Product::forward ? Two::load(b).v : std::array{b[0], b[stride]});
      a += Channels * tile_size;
      b += 8 * (Form == Product::forward ? 1 : stride);
    };
    pass();
#pragma unroll 2
    for (int k = 8; k < depth; k += 8) pass();
  }

  Fragments<float, Tiles> result;
#pragma unroll
  for (int tile = 0; tile < Tiles; ++tile) {
    result[tile] = Quad<float>::of([&](int k) {
      const int entry = k % 2 * 2 + k / 2;
      return sums[tile][entry] + corrections[tile][entry];
    });
  }
  return result;
}

// `a` is jets or adjoints, from the first tile wanted on. For the gradient, `b` is the jets of 8 neurons. Otherwise it
// is weights with rows `stride` apart, and `depth` terms are summed, or up to 7 more, which must be zero.
template <Math Kind, Product Form, int Channels, int Tiles = Channels, class Real>
PINNFLEET_INLINE Fragments<Real, Tiles> tile_product(const Real* a, const Real* b, int stride, int depth = 0) {
  if constexpr (Kind == Math::tf32x3) {
    return tensor_product<Form, Channels, Tiles>(a, b, stride, depth);
  } else {
    return fma_product<Form, Channels, Tiles>(a, b, stride, depth);
  }
}

}  // namespace pinnfleet::cuda
