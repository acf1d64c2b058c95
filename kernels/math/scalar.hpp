// The overloads that the math is written over, for float and double. A backend adds the same set for its packs.
//
// The headers of this folder have no include guard, namespace or includes of their own: each backend includes them
// inside its namespace, and the CPU backend does so once for each instruction set. They need kernels/math/needs.hpp.

using std::abs;
using std::cos;
using std::exp;
using std::floor;
using std::log;
using std::sin;
using std::sqrt;
using std::tanh;

// A pack V of several lanes names their type V::Real, their number V::lanes, converts from a Real, and has load and
// store.
template <class V>
struct PackTraits {
  using Real = typename V::Real;
  static constexpr int lanes = V::lanes;
};
template <std::floating_point Scalar>
struct PackTraits<Scalar> {
  using Real = Scalar;
  static constexpr int lanes = 1;
};
template <class V>
using RealOf = typename PackTraits<V>::Real;
template <class V>
constexpr int lanes_of = PackTraits<V>::lanes;

template <class V>
PINNFLEET_INLINE V load_pack(const RealOf<V>* from) {
  if constexpr (std::floating_point<V>) {
    return *from;
  } else {
    return V::load(from);
  }
}
template <class V>
PINNFLEET_INLINE void store_pack(V pack, RealOf<V>* to) {
  if constexpr (std::floating_point<V>) {
    *to = pack;
  } else {
    pack.store(to);
  }
}

// Compilers contract these where the processor has the instruction; std::fma would be a slow call where it has not.
template <std::floating_point Real>
PINNFLEET_INLINE Real mul_add(Real a, Real b, Real c) {
  return a * b + c;
}
template <std::floating_point Real>
PINNFLEET_INLINE Real mul_sub(Real a, Real b, Real c) {
  return a * b - c;
}
template <std::floating_point Real>
PINNFLEET_INLINE Real neg_mul_add(Real a, Real b, Real c) {
  return c - a * b;
}

template <std::floating_point Real>
PINNFLEET_INLINE Real select(bool condition, Real yes, Real no) {
  return condition ? yes : no;
}

template <std::floating_point Real>
PINNFLEET_INLINE Real sigmoid(Real z) {
  return 1 / (1 + exp(-z));
}

template <class V>
PINNFLEET_INLINE std::array<V, 2> sin_and_cos(V z) {
  return {sin(z), cos(z)};
}
