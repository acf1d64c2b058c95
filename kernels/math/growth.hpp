// Unstable growth, Σ max(Re λ, 0) = tr(P·J), where P is the spectral projector onto the unstable subspace of J. Its
// gradient in J is Pᵀ. See docs/eigenvalues.md.

// clang-format off
#include "kernels/math/complex.hpp"
#include "kernels/math/schur.hpp"
// clang-format on

// Replaces T by the transpose of its projector onto the eigenvalues whose real part exceeds `threshold`, in the lower
// triangle. Returns the sum of those real parts.
//
// Entry (i, j) follows from P·T = T·P where λi and λj lie on opposite sides, and from P·P = P where they lie on the
// same side. So only gaps across the axis are divided by, and repeated or defective eigenvalues on one side do no harm.
template <class V>
PINNFLEET_INLINE V project_unstable(const Schur<V>& schur, int n, V threshold) {
  using Number = Complex<V>;
  const auto side = [&](int i) { return select(threshold < schur.t(i, i).re, V(1), V(0)); };
  for (int j = 1; j < n; ++j) {
    for (int i = j - 1; i >= 0; --i) {
      Number commutator = schur.t(i, j).get() * (side(i) - side(j));
      Number square{V(0), V(0)};
#pragma unroll 1
      for (int k = i + 1; k < j; ++k) {
        const Number p_ik = schur.t(k, i).get();
        const Number p_kj = schur.t(j, k).get();
        commutator = commutator.plus(p_ik, schur.t(k, j).get()).minus(schur.t(i, k).get(), p_kj);
        square = square.plus(p_ik, p_kj);
      }
      // A gap is not known more closely than the noise.
      const Number gap = schur.t(i, i).get() - schur.t(j, j).get();
      const Number inverse_gap =
          gap.conjugate() * (V(1) / mul_add(schur.noise(), schur.noise(), gap.squared_modulus()));
      schur.t(j, i).set(
          Number::where(side(i) == side(j), square * (V(1) - side(i) - side(j)), commutator * inverse_gap));
    }
  }
  V sum(0);
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    sum = mul_add(side(i), schur.t(i, i).re, sum);
    schur.t(i, i).set({side(i), V(0)});
  }
  return sum;
}

// Writes (D·Q·P·Qᴴ·D⁻¹)ᵀ + offset, by rows, from what project_unstable left.
template <class V>
PINNFLEET_INLINE void write_growth_gradient(const Schur<V>& schur, int n, V offset, V* gradient, int stride) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      Complex<V> sum{V(0), V(0)};
#pragma unroll 1
      for (int k = 0; k <= j; ++k) sum = sum.plus(schur.q(i, k).get(), schur.t(j, k).get());
      schur.spare(j).set(sum);
    }
    for (int j = 0; j < n; ++j) {
      V sum(0);
#pragma unroll 1
      for (int k = 0; k < n; ++k) sum = sum + schur.spare(k).get().dot(schur.q(j, k).get());
      gradient[(j * n + i) * stride] = mul_add(sum * schur.d(i), schur.inverse_d(j), offset);
    }
  }
}

// Op::growth on one pack: entry k of the instruction's block is block[k·stride]. A matrix that is not finite gives NaN.
//
// A caller that is `alone` in working on its register file lends the workspace of the other packs, so that this one's
// is contiguous. A CPU's cache holds few lines at the strides of a register file.
template <class V>
PINNFLEET_OUTLINE void unstable_growth(V* block, int stride, int n, bool alone = false) {
  V* const matrix = block + stride;
  const V open = select(block[0] == V(0), V(0), V(1));
  if (!any_nonzero(open)) {
#pragma unroll 1
    for (int k = 0; k <= n * n; ++k) block[k * stride] = V(0);
    return;
  }
  V total(0);
#pragma unroll 1
  for (int k = 0; k < n * n; ++k) total = total + abs(matrix[k * stride]);
  // Zero, or NaN if the total is not finite. Lanes with nothing to compute get the zero matrix, which takes no sweeps.
  const V poison = total * V(0);
  Schur<V> schur(matrix + n * n * stride, alone ? 1 : stride, n);
#pragma unroll 1
  for (int k = 0; k < n * n; ++k) schur.t(0, k).re = select(open + poison == V(1), matrix[k * stride], V(0));

  const V failed = schur.decompose();
  // Adding this also makes every zero positive, whatever the sweeps for other lanes did to its sign.
  const V offset = select(open == V(0), V(0), select(failed == V(0), poison, V(NAN)));
  // Conserved quantities and undamped oscillations put eigenvalues on the axis, and rounding must not tip them over.
  block[0] = mul_add(project_unstable(schur, n, V(4) * schur.noise()), schur.size(), offset);
  write_growth_gradient(schur, n, offset, matrix, stride);
}
