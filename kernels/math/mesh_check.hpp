// The check that keeps the error of spectral evaluation far below the noise of drawing points.
//
// It compares the interpolant with the network itself, at the probes. The series' last terms would be a cheaper
// estimate, but training drives them to zero whether or not the network follows. Each error is measured against the
// size of its quantity:
// - That of the loss's adjoints, found by running the loss program on both. This holds for any model, however stiff
//   or badly scaled, and for the penalty.
// - The part of it that the lower channels cause. The last channel's error is a derivative, and averages out over the
//   points as their own noise does. This part need not, so its limit is tighter, the more so the more points there are.
// - Both again, weighted by the input s, in proportion to which the network's derivatives in its weights can grow.
// - That of the last channel. The gradient interpolates those derivatives too, and they must be resolved even while the
//   residual is large.
// Part of the error is the network's own rounding. More nodes average it in the lower channels, but add to it in the
// last, where differentiation magnifies it. Once the residual is so small that no mesh suits both, the mesh goes dense.

// Integrals of squares over one panel.
struct PanelErrors {
  enum Size { adjoint, weighted_adjoint, last_channel };
  static constexpr int lower = 3;  // errors[lower + size] is the lower channels' part of an adjoint's error

  std::array<float, 3> sizes;
  std::array<float, 5> errors;
  float rounding;        // the squared error of the last channel but one, beside a node
  float least_rounding;  // what to expect of it from the size of the numbers alone
};

// The loss program runs on the network's jet, on the interpolated one, and on that with the network's last channel.
constexpr int probe_variants = 3;

template <class Real>
PINNFLEET_INLINE Real interpolate_at_probe(const Context<Real>& context, const Real* series, int probe, int row) {
  const Real* const terms = series + (probe / panel_gaps * context.task.rows + row) * panel_terms;
  Real sum = 0;
  for (int k = panel_terms - 1; k >= 0; --k) sum += terms[k] * context.task.tables->at_probes[probe % panel_gaps][k];
  return sum;
}

template <class Real>
PINNFLEET_INLINE Real probe_site(const Context<Real>& context, int probe) {
  const Real* const edges = &context.edges[probe / panel_gaps];
  return edges[0] + (edges[1] - edges[0]) * context.task.tables->probes[probe % panel_gaps];
}

// `adjoints` are as [row][probe][variant].
template <class Real>
PINNFLEET_INLINE PanelErrors panel_errors(const Context<Real>& context, const Real* series, const Real* adjoints,
                                          int panel) {
  const Mesh& mesh = context.run.mesh;
  const int rows = context.task.rows;
  const int outputs = context.task.network.outputs;
  PanelErrors result{};
#pragma unroll 1
  for (int k = 0; k < rows * panel_gaps; ++k) {
    const int row = k / panel_gaps;
    const int gap = k % panel_gaps;
    const int probe = panel * panel_gaps + gap;
    const Real* const ends = &context.task.tables->nodes[gap];
    const Real length = (mesh.edges[panel + 1] - mesh.edges[panel]) * (ends[1] - ends[0]);
    const auto add = [](float& sum, Real weight, Real x) { sum += float(weight * x * x); };
    const Real* const variants = adjoints + probe_variants * (row * panel_gaps * mesh.panels + probe);
    const Real site = probe_site(context, probe);
    for (const int size : {PanelErrors::adjoint, PanelErrors::weighted_adjoint}) {
      const Real weight = size == PanelErrors::adjoint ? length : length * (1 + site * site);
      add(result.sizes[size], weight, variants[0]);
      add(result.errors[size], weight, variants[1] - variants[0]);
      add(result.errors[PanelErrors::lower + size], weight, variants[2] - variants[0]);
    }

    const bool last = row >= rows - outputs;
    if (row < rows - 2 * outputs) continue;
    const Real exact = context.probe_jets[row * max_nodes + probe];
    // Rounding the first layer's products acts as a jitter of the time.
    constexpr Real unit = std::numeric_limits<Real>::epsilon();
    add(result.least_rounding, Real(1) / panel_gaps, unit * exact * (last ? site / context.inverse_time_scale : 1));
    if (!last && gap != rounding_probe) continue;
    const Real error = interpolate_at_probe(context, series, probe, row) - exact;
    if (last) {
      add(result.sizes[PanelErrors::last_channel], length, exact);
      add(result.errors[PanelErrors::last_channel], length, error);
    } else {
      add(result.rounding, 1, error);
    }
  }
  return result;
}

// Records each panel's excess in the mesh. If the mesh fails, refines or drops it and returns false.
PINNFLEET_OUTLINE inline bool judge_mesh(Mesh& mesh, MeshLimits limits, const PanelErrors* panels, float span) {
  constexpr float adjoint_tolerance = 5e-3F;
  constexpr float lower_tolerance = 4e-4F;  // at 1,024 points
  constexpr float channel_tolerance = 5e-5F;
  constexpr float rounding_tolerance = 0.011F;
  // From `rounding` to its part of the last channel's squared error, on a panel of length 1; and the margin on that.
  constexpr float rounding_gain = 60;
  constexpr float rounding_margin = 8;
  // Adam's loss leaps up and down. The mesh is planned for the low steps, and forgets them at this rate a check.
  constexpr float floor_rise = 1.05F;
  using Sizes = std::array<float, 3>;

  PanelErrors total{};
#pragma unroll 1
  for (int p = 0; p < mesh.panels; ++p) {
    for (int k = 0; k < 3; ++k) total.sizes[k] += panels[p].sizes[k];
    for (int k = 0; k < 5; ++k) total.errors[k] += panels[p].errors[k];
    total.rounding += panels[p].rounding;
  }
  Sizes floors = total.sizes;
  for (int k = 0; k < 2; ++k) {
    if (mesh.adjoint_floors[k] > 0) floors[k] = std::min(floors[k], mesh.adjoint_floors[k] * floor_rise);
    mesh.adjoint_floors[k] = floors[k];
  }
  const auto over = [](float error, float size, float tolerance) {
    return error == 0 ? 0 : error / size / (tolerance * tolerance);
  };
  const auto adjoint_excess = [&](const float* errors, const Sizes& sizes, float tolerance) {
    return std::max(over(errors[0], sizes[0], tolerance), over(errors[1], sizes[1], tolerance));
  };

  const float strictness = std::max(float(limits.points) / 1024, 1.F);
  const auto lower_excess = [&](const PanelErrors& part, const Sizes& sizes) {
    return mesh.dense != 0 ? 0 : strictness * adjoint_excess(&part.errors[PanelErrors::lower], sizes, lower_tolerance);
  };
  // The share of the lower channels' rounding that the nodes do not average away, and whether more nodes may try.
  const float unaveraged = mesh.panels < limits.dense_panels() ? 1 / (2 * float(mesh.panels)) : 0;
  const bool averaging = adjoint_excess(total.errors.data(), floors, rounding_tolerance / 2) < 1;
  float excess_now = 0;
  float all_rounding = 0;
#pragma unroll 1
  for (int p = 0; p < mesh.panels; ++p) {
    const PanelErrors& panel = panels[p];
    const float channel_error = panel.errors[PanelErrors::last_channel];
    const auto excess = [&](const Sizes& sizes) {
      return adjoint_excess(panel.errors.data(), sizes, adjoint_tolerance) + lower_excess(panel, sizes) +
             over(channel_error, sizes[PanelErrors::last_channel], channel_tolerance);
    };
    // One probe says little of a panel's rounding, so the mean of all has an equal say.
    const float sampled = (panel.rounding + total.rounding / float(mesh.panels)) / 2;
    const float rounding = mesh.dense != 0 ? 0
                                           : rounding_gain * std::max(sampled, panel.least_rounding) /
                                                 ((mesh.edges[p + 1] - mesh.edges[p]) * span * span);
    all_rounding += rounding;
    const float share = channel_error > rounding_margin * rounding ? 1 - rounding_margin * rounding / channel_error : 0;
    excess_now += share * excess(total.sizes);
    // Where rounding hides the interpolation's error, the panel lengthens with care.
    const float hidden = std::min(excess(floors) / 100, mesh_aim / 4 / float(mesh.panels));
    mesh.excess[p] =
        std::max({share * excess(floors), hidden, averaging ? unaveraged * lower_excess(panel, floors) : 0});
  }

  const bool within = adjoint_excess(total.errors.data(), total.sizes, rounding_tolerance) <= 1 &&
                      unaveraged * lower_excess(total, floors) <= 1;
  if (excess_now <= 1 && within) return true;
  if (excess_now > 1 || total.errors[PanelErrors::last_channel] > 3 * all_rounding) {
    adapt_mesh(mesh, limits, true);
  } else if (mesh.dense == 0) {
    start_mesh(mesh, limits, true);
  } else {
    mesh.panels = 0;  // something is not finite
  }
  return false;
}

// Returns whether the mesh stands. `memory` has room for moments_size() Reals.
template <class Team, class Real>
PINNFLEET_OUTLINE bool check_mesh(Context<Real>& context, const Real* series, Real* memory) {
  const int rows = context.task.rows;
  const int panels = context.run.mesh.panels;
  const int probes = panel_gaps * panels;
  const int count = probe_variants * probes;
  Real* const sites = memory + rows * count;
  Team::for_each(rows * probes, [&](int k) {
    const int row = k / probes;
    Real* const variants = memory + probe_variants * k;
    variants[0] = context.probe_jets[row * max_nodes + k % probes];
    variants[1] = interpolate_at_probe(context, series, k % probes, row);
    variants[2] = variants[row < rows - context.task.network.outputs ? 1 : 0];
  });
  Team::for_each(count, [&](int k) { sites[k] = probe_site(context, k / probe_variants); });
  Team::sync();
  evaluate_sites<Team>(context, *context.program, sites, count, memory, count, memory, count, nullptr, Real(1));

  static_assert(sizeof(PanelErrors) <= probe_variants * panel_gaps * sizeof(Real));
  auto* const errors = reinterpret_cast<PanelErrors*>(sites);
  Team::for_each(panels, [&](int panel) { errors[panel] = panel_errors(context, series, memory, panel); });
  Team::sync();
  if (Team::leads()) {
    context.probed =
        judge_mesh(context.run.mesh, {Team::granule, context.task.points}, errors, float(context.run.settings.span));
  }
  Team::sync();
  return context.probed;
}
