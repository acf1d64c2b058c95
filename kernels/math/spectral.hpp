// The spectral loss head.

// Replaces the jets at the nodes by their adjoints. The result is false if the jets were the probes', which are set
// aside, or if the mesh fails its check and is refined or dropped.
template <class Team, class Real>
PINNFLEET_INLINE bool spectral_loss(Context<Real>& context) {
  if (context.checked && !context.probed) {
    const int probes = panel_gaps * context.run.mesh.panels;
    Team::for_each(context.task.rows * probes, [&](int k) {
      context.probe_jets[k / probes * max_nodes + k % probes] =
          context.jets[k / probes * context.jets_stride + k % probes];
    });
    Team::sync();
    if (Team::leads()) context.probed = true;
    Team::sync();
    return false;
  }

  const HeadScratch<Team> scratch(context);
  const int size = series_size(context.run.mesh.panels, context.task.rows);
  Real* const series = scratch.memory;
  Real* const moments = series + size;
  Real* const initial =
      context.task.initial.slots > 0 ? moments + moments_size(context.run.mesh.panels, context.task.rows) : nullptr;

  fit_series<Team>(context, series);
  find_first_points<Team>(context);
  Team::sync();
  if (context.checked && !check_mesh<Team>(context, series, moments)) return false;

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
