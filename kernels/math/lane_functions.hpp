// The operations of a program that have no SIMD form, for one lane.

// Linear interpolation in a table of evenly spaced values, or its slope. Its end pieces go on beyond the ends.
template <class Real>
PINNFLEET_INLINE Real table_lookup(const Real* table, Real x, bool slope) {
  const int intervals = static_cast<int>(table[0]) - 1;
  const Real per_unit = Real(intervals) / (table[2] - table[1]);
  const Real* values = table + 3;
  const Real place = (x - table[1]) * per_unit;
  if (std::isnan(place)) return place;
  const Real inside = place < 0 ? 0 : place;
  const int k = inside < Real(intervals) ? static_cast<int>(inside) : intervals - 1;
  const Real rise = values[k + 1] - values[k];
  return slope ? rise * per_unit : values[k] + rise * (place - Real(k));
}

template <class Real>
PINNFLEET_OUTLINE Real lane_function(Op op, Real a, Real b) {
  switch (op) {
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::atan2: return std::atan2(a, b);
    case Op::pow: return std::pow(a, b);
    case Op::bessel_j: return std::is_same_v<Real, float> ? Real(::jnf(int(b), float(a))) : Real(::jn(int(b), a));
    case Op::bessel_y: return std::is_same_v<Real, float> ? Real(::ynf(int(b), float(a))) : Real(::yn(int(b), a));
    default: return Real(NAN);
  }
}
