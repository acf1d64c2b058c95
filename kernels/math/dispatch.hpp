// From values known at run time to code specialised for them.

// Calls f(std::integral_constant<Activation, kind>).
template <class F>
PINNFLEET_INLINE void with_activation(Activation kind, const F& f) {
  switch (kind) {
    case Activation::swish: return f(std::integral_constant<Activation, Activation::swish>());
    case Activation::tanh: return f(std::integral_constant<Activation, Activation::tanh>());
    case Activation::sin: return f(std::integral_constant<Activation, Activation::sin>());
  }
}

// Calls f(std::integral_constant<int, channels>), for Least to max_channels channels.
template <int Least, class F>
PINNFLEET_INLINE void with_channels(int channels, const F& f) {
  if (channels == Least) return f(std::integral_constant<int, Least>());
  if constexpr (Least < max_channels) with_channels<Least + 1>(channels, f);
}

// Covers [0, count) with calls f(first, std::integral_constant<int, size>), using each of the sizes while it fits.
template <int... Sizes, class F>
PINNFLEET_INLINE void for_each_block(int count, const F& f) {
  int first = 0;
  const auto cover = [&](auto size) {
    for (; first + size <= count; first += size) f(first, size);
  };
  (cover(std::integral_constant<int, Sizes>()), ...);
}
