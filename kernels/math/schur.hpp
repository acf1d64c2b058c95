// The complex Schur decomposition of a small real matrix in each lane: A = size·D·Q·T·Qᴴ·D⁻¹, with D diagonal, Q
// unitary and T upper triangular.
//
// The complex form has no 2×2 blocks, so every lane takes the same path. A lane that has converged waits for the others
// under identity rotations, which keeps its result independent of theirs.

template <class V>
PINNFLEET_INLINE bool any_nonzero(const V& flags) {
  RealOf<V> sum = 0;
#pragma unroll
  for (int lane = 0; lane < lanes_of<V>; ++lane) sum += reinterpret_cast<const RealOf<V>*>(&flags)[lane];
  return sum != 0;
}

// It lives in 2n + 2 rows of n complex numbers, whose parts lie `stride` packs apart: T, Q, D, and one to spare.
template <class V>
class Schur {
 public:
  using Real = RealOf<V>;
  using Number = Complex<V>;

  // A complex number in the workspace.
  struct Entry {
    V& re;
    V& im;

    [[nodiscard]] PINNFLEET_INLINE Number get() const { return {re, im}; }
    PINNFLEET_INLINE void set(Number value) const {
      re = value.re;
      im = value.im;
    }
  };

  PINNFLEET_INLINE Schur(V* workspace, int stride, int n) : workspace_(workspace), stride_(stride), n_(n) {}

  [[nodiscard]] PINNFLEET_INLINE Entry t(int i, int j) const { return at((i * n_ + j) * 2 * stride_); }
  [[nodiscard]] PINNFLEET_INLINE Entry q(int i, int j) const { return t(n_ + i, j); }
  [[nodiscard]] PINNFLEET_INLINE V& d(int i) const { return t(2 * n_, i).re; }
  [[nodiscard]] PINNFLEET_INLINE V& inverse_d(int i) const { return t(2 * n_, i).im; }
  [[nodiscard]] PINNFLEET_INLINE Entry spare(int i) const { return t(2 * n_ + 1, i); }
  [[nodiscard]] PINNFLEET_INLINE V size() const { return size_; }
  // The rounding error of T's entries: epsilon times its Frobenius norm.
  [[nodiscard]] PINNFLEET_INLINE V noise() const { return noise_; }

  // Decomposes the finite matrix in the real parts of t(), whose lower triangle is then free. Returns 1 in lanes that
  // did not converge, and 0 in the others.
  PINNFLEET_INLINE V decompose() {
    balance();
    normalize();
    isolate();
    reduce_to_hessenberg();
    V failed(0);
    for (int last = n_ - 1; last > 0; --last) {
      for (int sweeps = 0;; ++sweeps) {
        const V active = select(noise_ * noise_ < t(last, last - 1).get().squared_modulus(), V(1), V(0));
        if (!any_nonzero(active)) break;
        if (sweeps == max_sweeps) {
          failed = select(active == V(0), failed, active);
          break;
        }
        sweep(last, shift(last, sweeps % 10 == 9) * active, active);
      }
    }
    return failed;
  }

 private:
  static constexpr int max_balancing_passes = 32;
  static constexpr int max_sweeps = 100;  // for each eigenvalue; a simple one takes about four

  [[nodiscard]] PINNFLEET_INLINE Entry at(int offset) const {
    return {workspace_[offset], workspace_[offset + stride_]};
  }

  // Osborne's iteration: scales each row and its column towards equal norms. Both norms include the mean diagonal
  // entry, since evening out smaller entries gains nothing and harms the invariant subspaces.
  PINNFLEET_INLINE void balance() const {
    V diagonal(0);
#pragma unroll 1
    for (int i = 0; i < n_; ++i) {
      diagonal = mul_add(abs(t(i, i).re), V(Real(1) / Real(n_)), diagonal);
      d(i) = inverse_d(i) = V(1);
    }
    bool changed = true;
    for (int pass = 0; changed && pass < max_balancing_passes; ++pass) {
      changed = false;
      for (int i = 0; i < n_; ++i) changed |= balance_row(i, diagonal);
    }
  }

  [[nodiscard]] PINNFLEET_INLINE bool balance_row(int i, V diagonal) const {
    V row = diagonal;
    V column = diagonal;
#pragma unroll 1
    for (int k = 0; k < n_; ++k) {
      if (k == i) continue;
      row = row + abs(t(i, k).re);
      column = column + abs(t(k, i).re);
    }
    const V smaller = select(row < column, row, column);
    const V uneven = select(V(3) * smaller < abs(row - column), select(V(0) < smaller, V(1), V(0)), V(0));
    if (!any_nonzero(uneven)) return false;
    const V factor = select(uneven == V(0), V(1), sqrt(row) / sqrt(column));
    const V inverse = V(1) / factor;
#pragma unroll 1
    for (int k = 0; k < n_; ++k) {
      if (k == i) continue;
      t(i, k).re = t(i, k).re * inverse;
      t(k, i).re = t(k, i).re * factor;
    }
    d(i) = d(i) * factor;
    inverse_d(i) = inverse_d(i) * inverse;
    return true;
  }

  // Brings the largest entry to 1, so that no square overflows, and starts Q as the identity.
  PINNFLEET_INLINE void normalize() {
    size_ = V(tiny_of<Real>);
#pragma unroll 1
    for (int k = 0; k < n_ * n_; ++k) size_ = select(size_ < abs(t(0, k).re), abs(t(0, k).re), size_);
    const V inverse = V(1) / size_;
    V square(0);
#pragma unroll 1
    for (int k = 0; k < n_ * n_; ++k) {
      const V entry = t(0, k).re * inverse;
      square = mul_add(entry, entry, square);
      t(0, k).set({entry, V(0)});
      q(0, k).set({V(0), V(0)});
    }
#pragma unroll 1
    for (int i = 0; i < n_; ++i) q(i, i).re = V(1);
    noise_ = V(epsilon_of<Real>) * sqrt(select(square < V(1), V(1), square));
  }

  // Rotates `count` pairs of entries, counted along the rows: first + k·step, and the one `gap` after each.
  PINNFLEET_INLINE void rotate(const Rotation<V>& rotation, int first, int gap, int step, int count) const {
    const int unit = 2 * stride_;
#pragma unroll 1
    for (int offset = first * unit; count > 0; --count, offset += step * unit) {
      const Number x = at(offset).get();
      const Number y = at(offset + gap * unit).get();
      at(offset).set(rotation.first(x, y));
      at(offset + gap * unit).set(rotation.second(x, y));
    }
  }

  // Moves each state that depends on no other to the bottom, then each that no other depends on to the top, leaving out
  // those already moved. Their eigenvalues then stay on the diagonal, however ill-conditioned they are: an
  // accumulator's zero is, near the equilibria of an epidemic.
  PINNFLEET_INLINE void isolate() const {
    V above_bottom = V(Real(n_));
#pragma unroll 1
    for (int by_columns = 0; by_columns < 2; ++by_columns) {
      V searching(1);
      for (int moved = 0; moved < n_ - 1 && any_nonzero(searching); ++moved) {
        const int first = by_columns != 0 ? moved : 0;
        const int end = first + n_ - moved;
        V found(0);
        for (int i = first; i < end; ++i) {
          V coupling(0);
#pragma unroll 1
          for (int k = first; k < end; ++k) {
            if (k != i) coupling = coupling + abs((by_columns != 0 ? t(k, i) : t(i, k)).re);
          }
          const V chosen = select(coupling == V(0), select(V(Real(i)) < above_bottom, searching - found, V(0)), V(0));
          const int place = by_columns != 0 ? first : end - 1;
          if (i != place && any_nonzero(chosen)) exchange(i, place, chosen);
          found = found + chosen;
        }
        searching = found;
        if (by_columns == 0) above_bottom = above_bottom - found;
      }
    }
  }

  // Swaps two states by a quarter turn, which is exact, where `chosen` is 1.
  PINNFLEET_INLINE void exchange(int i, int j, V chosen) const {
    const Rotation<V> turn{{V(1) - chosen, V(0)}, {chosen, V(0)}};
    rotate(turn, i * n_, (j - i) * n_, 1, n_);
    rotate(turn, i, j - i, n_, 2 * n_);
  }

  // Rotates rows i and i + 1 so that t(i + 1, j) vanishes.
  [[nodiscard]] PINNFLEET_INLINE Rotation<V> eliminate(int i, int j, V active) const {
    const auto rotation = Rotation<V>::zeroing(t(i, j).get(), t(i + 1, j).get(), active);
    rotate(rotation, i * n_ + j, n_, 1, n_ - j);
    return rotation;
  }

  // Completes the similarity on columns j and j + 1, of Q and of the first `rows` rows of T.
  PINNFLEET_INLINE void rotate_columns(const Rotation<V>& rotation, int j, int rows) const {
    rotate(rotation.conjugate(), j, 1, n_, rows);
    rotate(rotation.conjugate(), n_ * n_ + j, 1, n_, n_);
  }

  PINNFLEET_INLINE void reduce_to_hessenberg() const {
    for (int j = 0; j < n_ - 2; ++j) {
      for (int i = n_ - 2; i > j; --i) rotate_columns(eliminate(i, j, V(1)), i, n_);
    }
  }

  // Wilkinson's shift: the eigenvalue of the trailing 2×2 block that is nearer to its corner. An exceptional shift
  // breaks the cycles that it falls into on permutation matrices.
  [[nodiscard]] PINNFLEET_INLINE Number shift(int last, bool exceptional) const {
    const Number corner = t(last, last).get();
    const Number below = t(last, last - 1).get();
    if (exceptional) return corner.plus(below, {V(0.75F), V(0.4375F)});
    const Number half_gap = (t(last - 1, last - 1).get() - corner) * V(0.5F);
    const Number root = either_root((half_gap * half_gap).plus(t(last - 1, last).get(), below));
    return corner + (half_gap - Number::where(half_gap.dot(root) < V(0), -root, root));
  }

  PINNFLEET_INLINE void add_to_diagonal(int last, Number amount) const {
#pragma unroll 1
    for (int i = 0; i <= last; ++i) t(i, i).set(t(i, i).get() + amount);
  }

  // One QR step on rows and columns 0 to `last`. The shift is explicit: an implicit one would be lost at a zero on the
  // subdiagonal, and each lane has its zeros elsewhere. Columns lag one rotation behind rows, so none is stored.
  PINNFLEET_INLINE void sweep(int last, Number shift, V active) const {
    add_to_diagonal(last, -shift);
    Rotation<V> previous{{V(1), V(0)}, {V(0), V(0)}};
#pragma unroll 1
    for (int k = 0; k <= last; ++k) {
      const Rotation<V> next = k < last ? eliminate(k, k, active) : previous;
      if (k > 0) rotate_columns(previous, k - 1, k + 1);
      previous = next;
    }
    add_to_diagonal(last, shift);
  }

  V* workspace_;
  int stride_;
  int n_;
  V size_{0};
  V noise_{0};
};
