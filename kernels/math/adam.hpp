// Adam with betas 0.9 and 0.999: θ -= lr·m̂/(√v̂ + 1e-8).

template <class Real>
class Adam {
 public:
  // For the update that follows `done` others.
  PINNFLEET_INLINE Adam(double learning_rate, int done)
      : rate_(Real(learning_rate) / bias_correction(-0.10536051565782630123, done)),
        root_scale_(1 / sqrt(bias_correction(-0.00100050033358353350, done))) {}

  template <class V>
  PINNFLEET_INLINE void update(V gradient, V& weight, V& m, V& v) const {
    m = mul_add(V(Real(0.9)), m, V(Real(0.1)) * gradient);
    v = mul_add(V(Real(0.999)), v, V(Real(0.001)) * gradient * gradient);
    weight = neg_mul_add(V(rate_), m / mul_add(sqrt(v), V(root_scale_), V(Real(1e-8))), weight);
  }

 private:
  // 1 - β^(done + 1), without the cancellation that float32 would suffer in the first steps.
  PINNFLEET_INLINE static Real bias_correction(double log_beta, int done) {
    return -std::expm1(Real(log_beta) * (Real(done) + 1));
  }

  Real rate_;
  Real root_scale_;
};
