// One training step, for every backend. Anything that adapts does so at fixed step numbers and lives in the RunRecord.
//
// A Team is the threads that share a run: one CPU thread, or a CUDA block. It has only static members:
//   Real, Pack, Lanes         the number type; the interpreter's pack; what one thread takes of a loop over points
//   size, batch, granule      its threads; the most points to interpret at once; nodes that cost as much as one
//   rank(), leads(), sync()   a thread's number; whether it is the first; a barrier
//   for_each(n, f)            f(i) for each i < n, shared out among the threads
//   for_each_pack(n, f)       likewise f(at), where at.load(array, fill) and at.store(array, v) move Lanes, and
//                             at.split(k, a, b) is a at indices below k and b elsewhere
//   for_each_group(n, f)      f(i) for each i < n, each by a whole group of threads (a warp), which within f has
//     for_each_member(n, f), for_each_lane(begin, end, f), add_lane_sums(sums, totals)
//   sum(context, array, n)    the sum, in a fixed order, for every thread
//   scan(context, array, n)   the same, leaving the inclusive partial sums in the array

template <class Team, class Real>
PINNFLEET_INLINE void begin_step(Context<Real>& context) {
  if (Team::leads()) {
    RunRecord& run = context.run;
    const RunSettings& settings = run.settings;
    const double elapsed = settings.steps > 0 ? double(run.step) / settings.steps : 0;
    context.coefficient = settings.penalty < 0 ? 0 : Real(std::max(settings.c0 * (settings.gamma - elapsed), 0.0));
    context.program = context.coefficient > 0 ? &context.penalised : &context.task.plain;
    context.checked = run.step % mesh_check_interval == 0;
    context.probed = false;
    context.measured = context.checked || run.in_history();
    run.loss = {run.step};

    const MeshLimits limits = {Team::granule, context.task.points};
    if (context.task.evaluation == Evaluation::direct || run.step == settings.steps) {
      run.mesh.panels = 0;
    } else if ((run.mesh.panels == 0 || run.mesh.dense != 0) && run.step % mesh_retry_interval == 0) {
      start_mesh(run.mesh, limits, false);
    } else if (run.mesh.panels > 0 && context.checked) {
      adapt_mesh(run.mesh, limits, false);
    }
  }
  sample_points<Team>(context);
}

// Records the loss and counts the step. Returns whether the weights are to be updated.
template <class Team, class Real>
PINNFLEET_INLINE bool end_step(Context<Real>& context) {
  RunRecord& run = context.run;
  Team::sync();
  if (Team::leads()) {
    run.loss.nodes = run.mesh.panels > 0 ? node_count(run.mesh.panels) : 0;
    const bool finite = std::isfinite(run.loss.total());
    if (!finite || run.in_history()) context.history[run.history_count++] = run.loss;
    if (!finite) {
      run.status = RunStatus::diverged;
    } else if (run.step == run.settings.steps) {
      run.status = RunStatus::finished;
    } else {
      ++run.step;
    }
  }
  Team::sync();
  return run.status == RunStatus::training;
}

// A step takes its sites through the network in groups: the probes if a check is due and the nodes, or else the points
// and the start.
template <class Real>
struct SiteGroup {
  const Real* sites;
  int first;  // among the step's sites
  int count;  // 0 once the step has none left
};

// The group that follows `done` sites. In direct evaluation it has up to `size` sites, or one more to end the step.
template <class Team, class Real>
PINNFLEET_INLINE SiteGroup<Real> next_group(Context<Real>& context, int done, int size) {
  const int panels = context.run.mesh.panels;
  if (panels == 0) {
    const int rest = context.task.points + (context.task.initial.slots > 0 ? 1 : 0) - done;
    return {context.points + done, done, rest <= size + 1 ? rest : size};
  }
  if (done == 0) place_nodes<Team>(context, context.checked && !context.probed);
  return {context.nodes, done, node_count(panels) - done};
}

// Replaces the group's jets by their adjoints. If it returns false, there are none, and the step still has no site
// done: the group was the probes, or the mesh too coarse.
template <class Team, class Real>
PINNFLEET_INLINE bool group_loss(Context<Real>& context, const SiteGroup<Real>& group) {
  if (context.run.mesh.panels > 0) return spectral_loss<Team>(context);
  direct_loss<Team>(context, group.first, group.count);
  return true;
}

// A Network keeps a run's weights, and for up to max_nodes sites what the backward pass needs. It has
//   group_size        for next_group
//   forward(group)    the jets, to context.jets
//   backward(group)   the gradient from the adjoints there: set by a step's first group, added to by the others
//   update(adam)
// each of which ends with a barrier.
template <class Team, class Real, class Network>
PINNFLEET_INLINE void train_step(Context<Real>& context, Network& network) {
  begin_step<Team>(context);
  for (int done = 0;;) {
    const SiteGroup<Real> group = next_group<Team>(context, done, Network::group_size);
    if (group.count == 0) break;
    network.forward(group);
    if (!group_loss<Team>(context, group)) continue;
    network.backward(group);
    done += group.count;
  }
  if (end_step<Team>(context)) network.update(Adam<Real>(context.run.settings.learning_rate, context.run.step - 1));
}
