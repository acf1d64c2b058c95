// From a network's jets at one time to the model's state and its rate, by the forms in systems/loss.hpp.

// Leibniz's rule.
template <std::size_t Channels>
PINNFLEET_INLINE std::array<double, Channels> jet_product(const std::array<double, Channels>& a,
                                                          const std::array<double, Channels>& b) {
  std::array<double, Channels> product{};
  PINNFLEET_UNROLL
  for (int k = 0; k < int(Channels); ++k) {
    int binomial = 1;
    PINNFLEET_UNROLL
    for (int j = 0; j <= k; ++j) {
      product[k] += binomial * a[j] * b[k - j];
      binomial = binomial * (k - j) / (j + 1);
    }
  }
  return product;
}

// network(c, o) is derivative c of output o at the query's time number `point`. A time outside the span gives NaN.
template <int Channels, class Network>
PINNFLEET_INLINE void read_out(const Readout& readout, const Query& query, std::size_t point, const Network& network) {
  const double t = query.times[point];
  const bool inside = t >= readout.t_start && t <= readout.t_end;
  const double elapsed = t - readout.t_start;
  Jet<double, Channels> ramp{};
  if (readout.hard) {
    PINNFLEET_UNROLL
    for (int c = 0; c < Channels; ++c) ramp[c] = input_jet(c, elapsed / readout.time_scale, 1 / readout.time_scale);
    ramp = activate(activation_derivatives<Activation::tanh>(ramp[0]), ramp);
  }
  const std::size_t row = point * readout.states;
  for (int output = 0, first = 0; output < readout.outputs; first += readout.orders[output++]) {
    const int order = readout.orders[output];
    Jet<double, Channels> x;
    PINNFLEET_UNROLL
    for (int c = 0; c < Channels; ++c) x[c] = inside ? double(network(c, output)) : double(NAN);
    for (int power = 0; readout.hard && power < order; ++power) x = jet_product(ramp, x);
    PINNFLEET_UNROLL
    for (int c = 0; c < Channels; ++c) {
      double taylor = 0;
      for (int j = order - 1; readout.hard && j >= c; --j) {
        taylor = readout.x0[first + j] + taylor * elapsed / (j - c + 1);
      }
      if (c < order) query.states[row + first + c] = x[c] + taylor;
      if (c > 0 && c <= order && query.rates != nullptr) query.rates[row + first + c - 1] = x[c] + taylor;
    }
  }
}
