// The three matrix products of a dense layer, blocked in registers. Included once for each instruction set.
//
// Activations lie as [neuron][column], and a column is a pack: one channel of as many points as there are lanes.
// Weights are broadcast, so no width needs padding.

constexpr bool has_32_registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;

template <class Real>
struct Activations {
  Pack<Real>* data;
  std::ptrdiff_t stride;

  PINNFLEET_INLINE Pack<Real>* operator[](int neuron) const { return data + neuron * stride; }
  [[nodiscard]] PINNFLEET_INLINE Activations from(int neuron, int column) const {
    return {data + neuron * stride + column, stride};
  }
};

// A weight matrix or its transpose.
template <class Real>
struct Weights {
  const Real* data;
  std::ptrdiff_t row_stride, depth_stride;
};

template <int Rows, int Columns, class Real>
PINNFLEET_INLINE void multiply_block(Weights<Real> weights, int depth, Activations<Real> in, Activations<Real> out) {
  using V = Pack<Real>;
  std::array<std::array<V, Columns>, Rows> sums;
#pragma GCC unroll 36
  for (int k = 0; k < Rows * Columns; ++k) sums[k / Columns][k % Columns] = V(0);
#pragma GCC unroll 2
  for (int k = 0; k < depth; ++k, weights.data += weights.depth_stride, in.data += in.stride) {
#pragma GCC unroll 12
    for (int r = 0; r < Rows; ++r) {
      const V weight(weights.data[r * weights.row_stride]);
#pragma GCC unroll 4
      for (int c = 0; c < Columns; ++c) sums[r][c] = mul_add(weight, in.data[c], sums[r][c]);
    }
  }
#pragma GCC unroll 36
  for (int k = 0; k < Rows * Columns; ++k) out[k / Columns][k % Columns] = sums[k / Columns][k % Columns];
}

// out[r] = Σ_k weights(r, k)·in[k]. A strip of columns stays in L1 while the weights pass.
template <class Real>
PINNFLEET_OUTLINE void multiply(Weights<Real> weights, int rows, int depth, int columns, Activations<Real> in,
                                Activations<Real> out) {
  const auto strip = [&](int column, auto width) {
    const auto block = [&](int row, auto height) {
      multiply_block<height, width>({weights.data + row * weights.row_stride, weights.row_stride, weights.depth_stride},
                                    depth, in.from(0, column), out.from(row, column));
    };
    if constexpr (has_32_registers) {
      for_each_block<width == 4 ? 6 : 8, 2, 1>(rows, block);
    } else {
      for_each_block<width == 3 ? 4 : 5, 2, 1>(rows, block);
    }
  };
  if constexpr (has_32_registers) {
    for_each_block<4, 3, 2, 1>(columns, strip);
  } else {
    // Two strips of two columns are faster than one of three and one of one.
    const int threes = columns % 3 == 1 && columns > 1 ? columns - 4 : columns;
    for_each_block<3, 2, 1>(threes, strip);
    for_each_block<2>(columns - threes, [&](int column, auto width) { strip(threes + column, width); });
  }
}

template <int Outs, int Ins, class Real>
PINNFLEET_INLINE void add_gradient_block(Activations<Real> adjoints, Activations<Real> in, int columns, Real* gradient,
                                         int fan_in) {
  using V = Pack<Real>;
  std::array<std::array<V, Ins>, Outs> sums;
#pragma GCC unroll 24
  for (int k = 0; k < Outs * Ins; ++k) sums[k / Ins][k % Ins] = V(0);
  for (int c = 0; c < columns; ++c) {
    std::array<V, Outs> adjoint;
#pragma GCC unroll 6
    for (int o = 0; o < Outs; ++o) adjoint[o] = adjoints[o][c];
#pragma GCC unroll 4
    for (int i = 0; i < Ins; ++i) {
      const V input = in[i][c];
#pragma GCC unroll 6
      for (int o = 0; o < Outs; ++o) sums[o][i] = mul_add(adjoint[o], input, sums[o][i]);
    }
  }
#pragma GCC unroll 6
  for (int o = 0; o < Outs; ++o) add_lane_sums(sums[o], gradient + o * fan_in);
}

// gradient[o][i] += Σ adjoints[o]·in[i], over all columns and lanes.
template <class Real>
PINNFLEET_OUTLINE void add_gradient(Activations<Real> adjoints, int fan_out, Activations<Real> in, int fan_in,
                                    int columns, Real* gradient) {
  for_each_block<has_32_registers ? 5 : 3, 2, 1>(fan_out, [&](int o, auto outs) {
    for_each_block<4, 2, 1>(fan_in, [&](int i, auto ins) {
      add_gradient_block<outs, ins>(adjoints.from(o, 0), in.from(i, 0), columns,
                                    gradient + std::ptrdiff_t(o) * fan_in + i, fan_in);
    });
  });
}
