// The classical Runge-Kutta method of fourth order, with trajectories across lanes and threads.

template <class Team>
PINNFLEET_INLINE void integrate_trajectories(const Integration& job, int worker) {
  using V = typename Team::Pack;
  const int width = job.width;
  const int states = job.states;
  const int first = worker * width;
  const int count = std::min(width, job.trajectories - first);
  double* const memory = job.memory + worker * job.memory_size();
  const Rows<double> state = {memory, width};
  const Rows<double> next = state.from(states);
  const Rows<double> rates = state.from(2 * states);
  double* const parameters = state[3 * states];
  const auto file = RegisterFile<V>::over(parameters + width, job.rates, width / V::lanes);
  const double h = job.dt / job.substeps;

  Team::for_each(job.rates.constant_count, [&](int k) { file.fill(k, job.rates, nullptr); });
  Team::for_each(width, [&](int i) {
    const int trajectory = first + std::min(i, count - 1);
    parameters[i] = job.parameters[trajectory];
    for (int k = 0; k < states; ++k) {
      state[k][i] = next[k][i] = job.starts[std::size_t(trajectory) * states + k];
      rates[k][i] = 0;
    }
  });
  Team::sync();

  for (int step = 0;; ++step) {
    if (step % job.substeps == 0) {
      const int sample = step / job.substeps;
      for_each_entry<Team>(states, count, [&](int k, int i) {
        job.values[(std::size_t(first + i) * job.samples + sample) * states + k] = state[k][i];
      });
      if (sample + 1 == job.samples) return;
    }
    for (int stage = 0; stage < 4; ++stage) {
      const double ahead = stage == 0 ? 0 : stage == 3 ? h : h / 2;
      const V weight(stage == 0 || stage == 3 ? h / 6 : h / 3);
      for_each_cell<Team>(2 + states, width, [&](int input, int i) {
        const int k = input - 2;
        const V value = k >= 0       ? mul_add(V(ahead), V::load(rates[k] + i), V::load(state[k] + i))
                        : input == 0 ? V(step * h + ahead)
                                     : V::load(parameters + i);
        value.store(file.points(input) + i);
      });
      Team::sync();
      interpret_all<Team>(job.rates, file);
      Team::sync();
      for_each_cell<Team>(states, width, [&](int k, int i) {
        const V rate = V::load(file.points(job.rates.outputs[k]) + i);
        const V sum = mul_add(weight, rate, V::load(next[k] + i));
        rate.store(rates[k] + i);
        sum.store(next[k] + i);
        if (stage == 3) sum.store(state[k] + i);
      });
      Team::sync();
    }
  }
}
