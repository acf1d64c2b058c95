// The spectral loss head, and the check that keeps its error far below the noise of drawing points.

// Estimates the interpolation error from the last two terms of each series, and records it in the mesh. Returns
// whether it is within both of two limits:
// - What it does to the adjoints, found by running the loss program at the inner nodes with and without it, against
//   the adjoints themselves. This holds for any model, however stiff or badly scaled, and for the penalty.
// - The error of the last channel against that channel's size. The gradient interpolates the network's derivatives in
//   its weights as well, and these must be resolved even while the residual is large.
template <class Team, class Real>
PINNFLEET_INLINE bool check_mesh(Context<Real>& context, const Real* series, Real* probes) {
  constexpr float adjoint_tolerance = 0.02F;
  constexpr float channel_tolerance = 0.02F;
  constexpr float floor_rise = 1.05F;  // from one check to the next
  constexpr int inner = panel_nodes - 2;
  static_assert(2 * inner * 3 <= 2 * panel_terms, "the probes and their sites fit in the place of the moments");

  Mesh& mesh = context.run.mesh;
  const int rows = context.task.rows;
  const int last_channel = rows - context.task.network.outputs;
  const int count = 2 * inner * mesh.panels;  // a pair of probes at each inner node
  const auto squared_tail = [&](int panel, int row) {
    const Real* const end = series + (panel * rows + row + 1) * panel_terms - (row < last_channel ? 0 : 1);
    return end[-1] * end[-1] + end[-2] * end[-2];
  };

  Real* const sites = probes + rows * count;
  Team::for_each(count, [&](int probe) {
    const int panel = probe / (2 * inner);
    const int node = panel * (panel_nodes - 1) + 1 + probe / 2 % inner;
    sites[probe] = context.nodes[node];
    for (int row = 0; row < rows; ++row) {
      // Signs vary between rows and nodes, so that errors cannot cancel everywhere.
      const Real sign = (probe / 2 >> row % 3 & 1) != 0 ? -1 : 1;
      const Real error = probe % 2 == 0 ? 0 : sign * sqrt(squared_tail(panel, row));
      probes[row * count + probe] = context.jets[row * context.jets_stride + node] + error;
    }
  });
  Team::sync();
  evaluate_sites<Team>(context, *context.program, sites, count, probes, count, probes, count, nullptr, Real(1));

  // For each panel, integrals of the squares of: the adjoints, their error, the last channel, its error.
  Real* const squares = sites;
  Team::for_each(mesh.panels, [&](int panel) {
    std::array<Real, 4> sums{};
    for (int row = 0; row < rows; ++row) {
      for (int j = 0; j < inner; ++j) {
        const Real* const pair = probes + row * count + 2 * (panel * inner + j);
        const Real value = context.jets[row * context.jets_stride + panel * (panel_nodes - 1) + 1 + j];
        sums[0] += pair[0] * pair[0];
        sums[1] += (pair[1] - pair[0]) * (pair[1] - pair[0]);
        sums[2] += row < last_channel ? 0 : value * value;
        sums[3] += row < last_channel ? 0 : squared_tail(panel, row);
      }
    }
    for (int k = 0; k < 4; ++k) squares[4 * panel + k] = sums[k] * (mesh.edges[panel + 1] - mesh.edges[panel]);
  });
  Team::sync();
  if (Team::leads()) {
    std::array<float, 4> totals{};
    for (int panel = 0; panel < mesh.panels; ++panel) {
      for (int k = 0; k < 4; ++k) totals[k] += float(squares[4 * panel + k]);
    }
    const auto excess = [](float error, float size, float tolerance) {
      return error == 0 ? 0 : error / size / (tolerance * tolerance);
    };
    // Adam's loss leaps up and down. The mesh must serve the low steps between checks too.
    mesh.adjoint_floor = std::min(mesh.adjoint_floor * floor_rise, totals[0]);
    if (mesh.adjoint_floor == 0) mesh.adjoint_floor = totals[0];
    for (int panel = 0; panel < mesh.panels; ++panel) {
      mesh.excess[panel] = excess(float(squares[4 * panel + 1]), mesh.adjoint_floor, adjoint_tolerance) +
                           excess(float(squares[4 * panel + 3]), totals[2], channel_tolerance);
    }
    context.mesh_passed =
        excess(totals[1], totals[0], adjoint_tolerance) + excess(totals[3], totals[2], channel_tolerance) <= 1;
  }
  Team::sync();
  return context.mesh_passed;
}

// Replaces the jets at the nodes by their adjoints. If the mesh fails its check, it is refined or dropped instead, and
// the result is false.
template <class Team, class Real>
PINNFLEET_INLINE bool spectral_loss(Context<Real>& context) {
  const HeadScratch<Team> scratch(context);
  const int size = series_size(context.run.mesh.panels, context.task.rows);
  Real* const series = scratch.memory;
  Real* const moments = series + size;
  Real* const initial = context.task.initial.slots > 0 ? moments + size : nullptr;

  fit_series<Team>(context, series);
  find_first_points<Team>(context);
  Team::sync();
  if (context.checked && !check_mesh<Team>(context, series, moments)) {
    if (Team::leads()) adapt_mesh(context.run.mesh, {Team::granule, context.task.points}, true);
    Team::sync();
    return false;
  }

  Team::for_each(size, [&](int k) { moments[k] = 0; });
  if (initial != nullptr) initial_loss<Team>(context, context.jets, initial, 1);
  const ProgramView<Real>& program = *context.program;
  const int points = context.task.points;
  const Real weight = 1 / Real(points);
  const auto file = scratch.file(program, points);
  for (int first = 0; first < points; first += file.capacity()) {
    const int count = std::min(file.capacity(), points - first);
    interpolate<Team>(context, series, first, count, [&](int row) { return file.points(first_jet_input + row); });
    run_loss_program<Team>(context, program, file, context.points + first, count,
                           context.measured ? &context.run.loss.residual : nullptr, weight);
    project<Team>(context, moments, first, count,
                  [&](int row) { return file.points(program.outputs[first_adjoint_output + row]); });
    Team::sync();
  }
  unfit_series<Team>(context, moments, series, weight, initial);
  return true;
}
