// The loss head: takes jets through a loss program and gives their adjoints.

// Where a loss program finds its inputs and leaves its results; see Problem.
constexpr int time_input = 0;
constexpr int first_jet_input = 1;
constexpr int residual_output = 0;
constexpr int penalty_output = 1;
constexpr int first_adjoint_output = 2;

// The scratch of one step: the arrays of spectral evaluation, then the register file.
template <class Team>
struct HeadScratch {
  using Real = typename Team::Real;
  using Pack = typename Team::Pack;

  Real* memory;
  int size;
  int reserved;

  // The choice of memory sets the batch and so the order of sums. It depends on the run's own programs alone.
  PINNFLEET_INLINE explicit HeadScratch(const Context<Real>& context) {
    const int panels = context.run.mesh.panels;
    constexpr int least_packs = 64 / lanes_of<Pack>;
    reserved = panels > 0 ? spectral_scratch_size(panels, context.task.rows) : 0;
    const int least = reserved + std::max(RegisterFile<Pack>::size(*context.program, least_packs),
                                          RegisterFile<Pack>::size(context.task.initial, 1));
    size = context.near_size[panels > 0 ? 1 : 0];
    memory = least <= size ? context.near : context.scratch;
    if (least > size) size = INT_MAX;
  }

  // A file for taking `count` points in the fewest batches, all of about one size.
  [[nodiscard]] PINNFLEET_INLINE RegisterFile<Pack> file(const ProgramView<Real>& program, int count) const {
    const int room = (size - reserved - RegisterFile<Pack>::size(program, 0)) / program.slots;
    const int most = std::min(room, int{Team::batch}) / lanes_of<Pack>;
    const int packs = divide_up(count, lanes_of<Pack>);
    return RegisterFile<Pack>::over(memory + reserved, program, divide_up(packs, divide_up(packs, most)));
  }
};

// Runs `program` on the first `count` points of a file that holds their jets, and adds weight × its terms to `loss`,
// if given. It begins and ends with a barrier.
template <class Team, class Real>
PINNFLEET_OUTLINE void run_loss_program(Context<Real>& context, const ProgramView<Real>& program,
                                        RegisterFile<typename Team::Pack> file, const Real* sites, int count,
                                        double* loss, Real weight) {
  using Pack = typename Team::Pack;
  using V = typename Team::Lanes;
  const int packs = divide_up(count, lanes_of<Pack>);
  const V time_scale(Real(context.run.settings.time_scale));
  Real* const times = file.points(time_input);
  Team::for_each_pack(count, [&](auto at) { at.store(times, at.load(sites, 0) * time_scale); });
  Team::for_each(program.uniforms + program.constant_count, [&](int k) {
    if (k > 0) file.fill(k, program, context.uniforms);
    if (k == 0) file.slots[~0] = Pack(context.coefficient);
  });
  // Stale numbers in the spare lanes could send whole packs down slow paths.
  const int spare = packs * lanes_of<Pack> - count;
  Team::for_each(spare * (first_jet_input + context.task.rows),
                 [&](int k) { file.points(k / spare)[count + k % spare] = 0; });
  Team::sync();
  if constexpr (Team::size == 1) {
    interpret(program, file, 0, packs);
  } else {
    Team::for_each(packs, [&](int pack) { interpret(program, file, pack, 1, false); });
  }
  Team::sync();
  if (loss == nullptr) return;
  const Real residual = Team::sum(context, file.points(program.outputs[residual_output]), count);
  const Real penalty = Team::sum(context, file.points(program.outputs[penalty_output]), count);
  if (Team::leads()) {
    *loss += weight * residual;
    context.run.loss.penalty += weight * penalty;
  }
}

// For `count` sites, writes weight × the adjoints of jets[row·stride + site] to adjoints[row·adjoint_stride + site],
// which may be the same array.
template <class Team, class Real>
PINNFLEET_OUTLINE void evaluate_sites(Context<Real>& context, const ProgramView<Real>& program, const Real* sites,
                                      int count, const Real* jets, int stride, Real* adjoints, int adjoint_stride,
                                      double* loss, Real weight) {
  using V = typename Team::Lanes;
  const auto file = HeadScratch<Team>(context).file(program, count);
  const int rows = context.task.rows;
  for (int first = 0; first < count; first += file.capacity()) {
    const int batch = std::min(file.capacity(), count - first);
    Team::for_each_group(rows, [&](int row) {
      Real* const input = file.points(first_jet_input + row);
      Team::for_each_lane(0, batch, [&](auto at) { at.store(input, at.load(jets + row * stride + first, 0)); });
    });
    run_loss_program<Team>(context, program, file, sites + first, batch, loss, weight);
    Team::for_each_group(rows, [&](int row) {
      const Real* const output = file.points(program.outputs[first_adjoint_output + row]);
      Real* const adjoint = adjoints + row * adjoint_stride + first;
      Team::for_each_lane(0, batch, [&](auto at) { at.store(adjoint, V(weight) * at.load(output, 0)); });
    });
    Team::sync();
  }
}

// The soft initial condition, from the jet at the start.
template <class Team, class Real>
PINNFLEET_INLINE void initial_loss(Context<Real>& context, const Real* jet, Real* adjoint, int adjoint_stride) {
  evaluate_sites<Team>(context, context.task.initial, context.points + context.task.points, 1, jet, context.jets_stride,
                       adjoint, adjoint_stride, context.measured ? &context.run.loss.initial : nullptr, Real(1));
}

// Direct evaluation: replaces the jets of `count` of the step's sites, from `first` on, by their adjoints.
template <class Team, class Real>
PINNFLEET_INLINE void direct_loss(Context<Real>& context, int first, int count) {
  const int points = std::min(count, context.task.points - first);
  Real* const jets = context.jets;
  const int stride = context.jets_stride;
  evaluate_sites<Team>(context, *context.program, context.points + first, points, jets, stride, jets, stride,
                       context.measured ? &context.run.loss.residual : nullptr, 1 / Real(context.task.points));
  if (count > points) initial_loss<Team>(context, jets + points, jets + points, stride);
}
