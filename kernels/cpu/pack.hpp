// A SIMD vector with the overloads of kernels/math/scalar.hpp. Included once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

template <class Scalar>
struct Pack {
  using Real = Scalar;
  using Tag = hn::ScalableTag<Real>;
  using Native = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag()));

  Native v;

  Pack() = default;
  PINNFLEET_INLINE Pack(Native native) : v(native) {}  // NOLINT(google-explicit-constructor)
  PINNFLEET_INLINE explicit Pack(Real x) : v(hn::Set(Tag(), x)) {}
  PINNFLEET_INLINE static Pack load(const Real* from) { return hn::LoadU(Tag(), from); }
  PINNFLEET_INLINE void store(Real* to) const { hn::StoreU(v, Tag(), to); }

  PINNFLEET_INLINE Pack operator-() const { return hn::Neg(v); }
  PINNFLEET_INLINE Pack operator+(Pack b) const { return hn::Add(v, b.v); }
  PINNFLEET_INLINE Pack operator-(Pack b) const { return hn::Sub(v, b.v); }
  PINNFLEET_INLINE Pack operator*(Pack b) const { return hn::Mul(v, b.v); }
  PINNFLEET_INLINE Pack operator/(Pack b) const { return hn::Div(v, b.v); }
  PINNFLEET_INLINE hn::Mask<Tag> operator<(Pack b) const { return hn::Lt(v, b.v); }
  PINNFLEET_INLINE hn::Mask<Tag> operator<=(Pack b) const { return hn::Le(v, b.v); }
  PINNFLEET_INLINE hn::Mask<Tag> operator==(Pack b) const { return hn::Eq(v, b.v); }
};

template <class Real>
PINNFLEET_INLINE Pack<Real> mul_add(Pack<Real> a, Pack<Real> b, Pack<Real> c) {
  return hn::MulAdd(a.v, b.v, c.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> mul_sub(Pack<Real> a, Pack<Real> b, Pack<Real> c) {
  return hn::MulSub(a.v, b.v, c.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> neg_mul_add(Pack<Real> a, Pack<Real> b, Pack<Real> c) {
  return hn::NegMulAdd(a.v, b.v, c.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> select(hn::Mask<typename Pack<Real>::Tag> condition, Pack<Real> yes, Pack<Real> no) {
  return hn::IfThenElse(condition, yes.v, no.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> abs(Pack<Real> a) {
  return hn::Abs(a.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> floor(Pack<Real> a) {
  return hn::Floor(a.v);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> sqrt(Pack<Real> a) {
  return hn::Sqrt(a.v);
}

// Highway's elementary functions are silently wrong outside a range, and for NaN. Lanes outside [low, high] go to libm
// one by one, so a lane's result never depends on its neighbours.
template <class Real>
PINNFLEET_OUTLINE Pack<Real> repair_lanes(Pack<Real> fast, Pack<Real> x, Real low, Real high, Real (*exact)(Real)) {
  std::array<Real, Pack<Real>::lanes> arguments;
  std::array<Real, Pack<Real>::lanes> results;
  x.store(arguments.data());
  fast.store(results.data());
  for (int lane = 0; lane < Pack<Real>::lanes; ++lane) {
    if (!(arguments[lane] >= low && arguments[lane] <= high)) results[lane] = exact(arguments[lane]);
  }
  return Pack<Real>::load(results.data());
}

template <class Real>
PINNFLEET_INLINE Pack<Real> guarded(Pack<Real> fast, Pack<Real> x, Real low, Real high, Real (*exact)(Real)) {
  using V = Pack<Real>;
  if (HWY_LIKELY(hn::AllTrue(typename V::Tag(), hn::And(V(low) <= x, x <= V(high))))) return fast;
  return repair_lanes(fast, x, low, high, exact);
}

template <class Real>
PINNFLEET_INLINE Pack<Real> exp(Pack<Real> x) {
  using V = Pack<Real>;
  // Far negative arguments are the rule in the penalty's Gaussian, and need no repair.
  constexpr Real underflow = sizeof(Real) == 4 ? Real(-87.33) : Real(-708.39);
  constexpr Real highest = sizeof(Real) == 4 ? 88 : 706;
  const V fast = select(x < V(underflow), V(0), V(hn::Exp(typename V::Tag(), hn::Max(x.v, V(underflow).v))));
  return guarded<Real>(fast, x, -INFINITY, highest, std::exp);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> log(Pack<Real> x) {
  using Limits = std::numeric_limits<Real>;
  return guarded<Real>(hn::Log(typename Pack<Real>::Tag(), x.v), x, Limits::min(), Limits::max(), std::log);
}
constexpr int trigonometric_range = 39000;
template <class Real>
PINNFLEET_INLINE Pack<Real> sin(Pack<Real> x) {
  return guarded<Real>(hn::Sin(typename Pack<Real>::Tag(), x.v), x, -trigonometric_range, trigonometric_range,
                       std::sin);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> cos(Pack<Real> x) {
  return guarded<Real>(hn::Cos(typename Pack<Real>::Tag(), x.v), x, -trigonometric_range, trigonometric_range,
                       std::cos);
}
template <class Real>
PINNFLEET_INLINE Pack<Real> tanh(Pack<Real> x) {
  // NOLINTNEXTLINE(misc-redundant-expression): false in the lanes that hold NaN
  return select(x == x, Pack<Real>(hn::Tanh(typename Pack<Real>::Tag(), x.v)), x);
}

// These two may lose a NaN. Swish, their only user, multiplies by z again.
PINNFLEET_INLINE Pack<double> sigmoid(Pack<double> z) {
  using V = Pack<double>;
  return V(1) / (V(1) + V(hn::Exp(V::Tag(), hn::Clamp((-z).v, V(-700).v, V(700).v))));
}

// e^-z = 2^n·2^f with |f| ≤ 1/2. Adding 1.5·2^23 rounds n and leaves it in the low bits; the minimax polynomial for
// 2^f is good to 1e-7.
PINNFLEET_INLINE Pack<float> sigmoid(Pack<float> z) {
  using V = Pack<float>;
  const hn::RebindToSigned<V::Tag> integers;
  const V log2e(1.44269504F);
  const V rounder(0x1.8p23F);
  const V x = hn::Clamp(z.v, V(-80).v, V(80).v);
  const V shifted = neg_mul_add(x, log2e, rounder);
  const V f = neg_mul_add(x, log2e, rounder - shifted);
  V power(0.00132647269F);
  power = mul_add(power, f, V(0.00967151266F));
  power = mul_add(power, f, V(0.0555073374F));
  power = mul_add(power, f, V(0.240222421F));
  power = mul_add(power, f, V(0.693146978F));
  power = mul_add(power, f, V(1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(integers, shifted.v));
  return V(1) / (V(1) + V(hn::BitCast(V::Tag(), hn::Add(hn::BitCast(integers, power.v), exponent))));
}

// Adds the vector's 128-bit blocks together.
template <class Tag>
PINNFLEET_INLINE auto fold_blocks([[maybe_unused]] Tag tag, hn::Vec<Tag> v) {
  if constexpr (hn::MaxLanes(Tag()) * sizeof(hn::TFromD<Tag>) <= 16) {
    return v;
  } else {
    const hn::Half<Tag> half;
    return fold_blocks(half, hn::Add(LowerHalf(v), UpperHalf(half, v)));
  }
}

// Adds the sum of the lanes of sums[k] to totals[k]. Transposing as it adds, it takes a 128-bit block's worth at once.
template <class Real, std::size_t Count>
PINNFLEET_INLINE void add_lane_sums(const std::array<Pack<Real>, Count>& sums, Real* totals) {
  const typename Pack<Real>::Tag tag;
  constexpr int block = 16 / sizeof(Real);
  constexpr int whole = Pack<Real>::lanes >= block ? int(Count) / block * block : 0;
  if constexpr (whole > 0) {
    const auto zip = [&](auto a, auto b) { return hn::Add(InterleaveLower(tag, a, b), InterleaveUpper(tag, a, b)); };
    const hn::CappedTag<Real, block> narrow;
#pragma GCC unroll 8
    for (int k = 0; k < whole; k += block) {
      auto zipped = zip(sums[k].v, sums[k + block / 2].v);
      if constexpr (block == 4) zipped = zip(zipped, zip(sums[k + 1].v, sums[k + 3].v));
      hn::StoreU(hn::Add(hn::LoadU(narrow, totals + k), fold_blocks(tag, zipped)), narrow, totals + k);
    }
  }
#pragma GCC unroll 12
  for (int k = whole; k < int(Count); ++k) totals[k] += hn::GetLane(hn::SumOfLanes(tag, sums[k].v));
}
