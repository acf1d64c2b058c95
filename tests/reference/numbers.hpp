// Dual numbers and truncated power series, which give the reference its derivatives.
#pragma once

#include <array>
#include <cmath>

namespace pinnfleet::oracle {

template <class T>
struct Dual {
  T value{};
  T slope{};

  Dual() = default;
  Dual(double constant) : value(constant) {}  // NOLINT(google-explicit-constructor): formulas mix in constants
  Dual(T at, T rate) : value(at), slope(rate) {}

  friend Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
  friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
  friend Dual operator/(Dual a, double b) { return {a.value / b, a.slope / b}; }
  Dual& operator+=(Dual b) { return *this = *this + b; }
};

using std::cos;
using std::exp;
using std::sin;
using std::tanh;

template <class T>
Dual<T> exp(Dual<T> a) {
  return {exp(a.value), exp(a.value) * a.slope};
}
template <class T>
Dual<T> sin(Dual<T> a) {
  return {sin(a.value), cos(a.value) * a.slope};
}
template <class T>
Dual<T> cos(Dual<T> a) {
  return {cos(a.value), -sin(a.value) * a.slope};
}
template <class T>
Dual<T> tanh(Dual<T> a) {
  const T y = tanh(a.value);
  return {y, (1 - y * y) * a.slope};
}

// Entry k is the coefficient of (t - t₀)ᵏ.
constexpr int series_terms = 5;
template <class T>
using Series = std::array<T, series_terms>;

template <class T>
Series<T> product(const Series<T>& a, const Series<T>& b) {
  Series<T> c{};
  for (int k = 0; k < series_terms; ++k) {
    for (int j = 0; j <= k; ++j) c[k] += a[j] * b[k - j];
  }
  return c;
}

// Coefficient k of the y with y' = slope·z'.
template <class T>
T integrate_term(const Series<T>& slope, const Series<T>& z, int k) {
  T sum{};
  for (int j = 1; j <= k; ++j) sum += j * z[j] * slope[k - j];
  return sum / k;
}

template <class T>
Series<T> series_tanh(const Series<T>& z) {
  Series<T> y{tanh(z[0])};
  Series<T> slope{1 - y[0] * y[0]};
  for (int k = 1; k < series_terms; ++k) {
    y[k] = integrate_term(slope, z, k);
    for (int j = 0; j <= k; ++j) slope[k] += -y[j] * y[k - j];
  }
  return y;
}

template <class T>
Series<T> series_sin(const Series<T>& z) {
  Series<T> sine{sin(z[0])};
  Series<T> cosine{cos(z[0])};
  for (int k = 1; k < series_terms; ++k) {
    sine[k] = integrate_term(cosine, z, k);
    cosine[k] = -integrate_term(sine, z, k);
  }
  return sine;
}

// z·sigmoid(z) = h·(1 + tanh(h)) with h = z/2, which cannot overflow.
template <class T>
Series<T> series_swish(Series<T> z) {
  for (T& term : z) term = term / 2;
  Series<T> gate = series_tanh(z);
  gate[0] += 1;
  return product(z, gate);
}

}  // namespace pinnfleet::oracle
