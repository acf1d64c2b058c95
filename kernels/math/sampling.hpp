// Collocation points.

// Random points are drawn in rising order, as the normalised partial sums of N + 1 exponential numbers. As a set they
// are N independent uniform points, and each panel's points lie side by side without a sort.
template <class Team, class Real>
PINNFLEET_INLINE void sample_points(Context<Real>& context) {
  using V = typename Team::Lanes;
  const RunSettings& settings = context.run.settings;
  const int count = context.task.points;
  Real* const points = context.points;
  const auto range = Real(settings.span / settings.time_scale);

  if (context.task.sampler == Sampler::grid) {
    Team::for_each(count, [&](int i) { points[i] = range * (Real(i + 1) / Real(count)); });
  } else {
    const std::uint64_t seed = settings.seed;
    const int step = context.run.step;
    Team::for_each(count / 4 + 1, [&](int block) {
      const auto uniform = uniform_block(seed, RandomStream::points, step, block);
      for (int k = 0; k < 4; ++k) points[4 * block + k] = uniform[k];
    });
    Team::sync();
    Team::for_each_pack(count + 1, [&](auto at) { at.store(points, -log(at.load(points, 1))); });
    Team::sync();
    const V scale(range / Team::scan(context, points, count + 1));
    Team::for_each_pack(count, [&](auto at) { at.store(points, at.load(points, 0) * scale); });
  }
  if (Team::leads()) points[count] = 0;
  Team::sync();
}
