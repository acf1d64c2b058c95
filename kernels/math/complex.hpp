// Complex numbers and plane rotations over packs.

template <class V>
struct Complex {
  V re, im;

  PINNFLEET_INLINE Complex operator-() const { return {-re, -im}; }
  PINNFLEET_INLINE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  PINNFLEET_INLINE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  PINNFLEET_INLINE Complex operator*(V b) const { return {re * b, im * b}; }
  PINNFLEET_INLINE Complex operator*(Complex b) const {
    return {neg_mul_add(im, b.im, re * b.re), mul_add(im, b.re, re * b.im)};
  }
  // this + a·b
  [[nodiscard]] PINNFLEET_INLINE Complex plus(Complex a, Complex b) const {
    return {neg_mul_add(a.im, b.im, mul_add(a.re, b.re, re)), mul_add(a.im, b.re, mul_add(a.re, b.im, im))};
  }
  // this - a·b
  [[nodiscard]] PINNFLEET_INLINE Complex minus(Complex a, Complex b) const {
    return {mul_add(a.im, b.im, neg_mul_add(a.re, b.re, re)), neg_mul_add(a.im, b.re, neg_mul_add(a.re, b.im, im))};
  }
  [[nodiscard]] PINNFLEET_INLINE Complex conjugate() const { return {re, -im}; }
  // Re(this·b̄)
  [[nodiscard]] PINNFLEET_INLINE V dot(Complex b) const { return mul_add(re, b.re, im * b.im); }
  [[nodiscard]] PINNFLEET_INLINE V squared_modulus() const { return dot(*this); }

  template <class Mask>
  PINNFLEET_INLINE static Complex where(Mask condition, Complex yes, Complex no) {
    return {select(condition, yes.re, no.re), select(condition, yes.im, no.im)};
  }
};

template <class Real>
constexpr Real epsilon_of = sizeof(Real) == 4 ? Real(0x1p-23) : Real(0x1p-52);
// Far enough above the subnormal numbers that sums of squares of this size are still accurate.
template <class Real>
constexpr Real tiny_of = sizeof(Real) == 4 ? Real(0x1p-100) : Real(0x1p-960);

// One of the two square roots, for |z| of order 1 or less. It is off by up to the fourth root of tiny_of.
template <class V>
PINNFLEET_INLINE Complex<V> either_root(Complex<V> z) {
  const V larger = sqrt(V(0.5F) * (sqrt(z.squared_modulus() + V(tiny_of<RealOf<V>>)) + abs(z.re)));
  const V smaller = V(0.5F) * z.im / larger;
  return Complex<V>::where(z.re < V(0), {smaller, larger}, {larger, smaller});
}

// The unitary map (x, y) → (c̄·x + s̄·y, c·y - s·x).
template <class V>
struct Rotation {
  Complex<V> c, s;

  // The one that takes (x, y) to (r, 0) where `active` is 1. Where it is 0, the identity, which changes no bit of a
  // finite number but the sign of a zero.
  PINNFLEET_INLINE static Rotation zeroing(Complex<V> x, Complex<V> y, V active) {
    const V square = x.squared_modulus() + y.squared_modulus();
    const auto turns = V(tiny_of<RealOf<V>>) < square * active;
    const V scale = select(turns, V(1) / sqrt(square), V(0));
    return {{select(turns, x.re * scale, V(1)), x.im * scale}, y * scale};
  }

  [[nodiscard]] PINNFLEET_INLINE Rotation conjugate() const { return {c.conjugate(), s.conjugate()}; }
  [[nodiscard]] PINNFLEET_INLINE Complex<V> first(Complex<V> x, Complex<V> y) const {
    return (c.conjugate() * x).plus(s.conjugate(), y);
  }
  [[nodiscard]] PINNFLEET_INLINE Complex<V> second(Complex<V> x, Complex<V> y) const { return (c * y).minus(s, x); }
};
