// The linear maps of spectral evaluation, each beside its transpose: jets at the nodes → a Chebyshev series for each
// panel and row → jets at the points. See kernels/spectral_tables.hpp.
//
// Each channel but the last is fitted to its own values and to the next channel as slopes. The last is the derivative
// of the one before. So no channel differentiates rounding errors more than once. On a dense mesh none does:
// there the last channel is fitted to its own values alone.

// How the series of one row is made on one panel.
template <class Real>
struct SeriesSource {
  using Tables = SpectralTables<Real>;

  int kind;
  int value_row;  // the slopes are `outputs` rows further on
  Real value_factor, slope_factor;

  PINNFLEET_INLINE static SeriesSource of(const Context<Real>& context, int panel, int row) {
    const Task<Real>& task = context.task;
    const Real half_span =
        (context.edges[panel + 1] - context.edges[panel]) * Real(context.run.settings.time_scale) / 2;
    if (row < task.rows - task.network.outputs) return {Tables::interpolant, row, 1, half_span};
    return {context.run.mesh.dense ? Tables::slopes_alone : Tables::derivative, row - task.network.outputs,
            1 / half_span, 1};
  }
};

// Writes the nodes, or else the probes and one more site, to context.nodes.
template <class Team, class Real>
PINNFLEET_INLINE void place_nodes(Context<Real>& context, bool probes) {
  const Real* const places = probes ? context.task.tables->probes.data() : context.task.tables->nodes.data();
  const Mesh& mesh = context.run.mesh;
  const auto range = float(context.run.settings.span / context.run.settings.time_scale);
  const float quantum = std::ldexp(1.F, std::ilogb(range) - 14);
  const auto edge = [&](int p) { return Real(std::ceil(mesh.edges[p] * range / quantum) * quantum); };
  Team::for_each(node_count(mesh.panels), [&](int node) {
    const int panel = node / panel_gaps;
    const int j = node % panel_gaps;
    const Real left = edge(panel);
    context.nodes[node] = panel == mesh.panels ? left : left + (edge(panel + 1) - left) * places[j];
    if (j == 0) context.edges[panel] = left;
  });
  Team::sync();
}

// series[(panel·rows + row)·panel_terms + k] from context.jets.
template <class Team, class Real>
PINNFLEET_INLINE void fit_series(const Context<Real>& context, Real* series) {
  using V = typename Team::Lanes;
  const int rows = context.task.rows;
  Team::for_each_group(context.run.mesh.panels * rows, [&](int index) {
    const int panel = index / rows;
    const auto source = SeriesSource<Real>::of(context, panel, index % rows);
    const Real* const values = context.jets + source.value_row * context.jets_stride + panel * panel_gaps;
    const Real* const slopes = values + context.task.network.outputs * context.jets_stride;
    const auto& fit = context.task.tables->fit[source.kind];
    // Values are taken from the first one, or the large entries of the matrix would have to cancel it.
    Team::for_each_lane(0, panel_terms, [&](auto at) {
      V from_values(0);
      V from_slopes(0);
#pragma unroll
      for (int j = 0; j < panel_nodes; ++j) {
        if (j > 0) from_values = mul_add(at.load(fit[j].data(), 0), V(values[j] - values[0]), from_values);
        from_slopes = mul_add(at.load(fit[panel_nodes + j].data(), 0), V(slopes[j]), from_slopes);
      }
      const V offset = at.split(1, source.kind == SpectralTables<Real>::interpolant ? values[0] : 0, 0);
      at.store(series + index * panel_terms,
               mul_add(from_values, V(source.value_factor), mul_add(from_slopes, V(source.slope_factor), offset)));
    });
  });
}

// The transpose of fit_series, in two passes: each series' adjoint becomes that of its twelve data in `data`, and each
// node gathers its share. Then context.jets holds weight × the adjoints, plus `initial`, if given, at the first node.
template <class Team, class Real>
PINNFLEET_INLINE void unfit_series(Context<Real>& context, const Real* moments, Real* data, Real weight,
                                   const Real* initial) {
  using V = typename Team::Lanes;
  const int rows = context.task.rows;
  const int outputs = context.task.network.outputs;
  const int panels = context.run.mesh.panels;
  Team::for_each_group(panels * rows, [&](int index) {
    const auto source = SeriesSource<Real>::of(context, index / rows, index % rows);
    const auto& transposed = context.task.tables->unfit[source.kind];
    Team::for_each_lane(0, panel_terms, [&](auto at) {
      V sum(0);
#pragma unroll
      for (int k = 0; k < panel_terms; ++k) {
        sum = mul_add(at.load(transposed[k].data(), 0), V(moments[index * panel_terms + k]), sum);
      }
      const V factor = at.split(panel_nodes, weight * source.value_factor, weight * source.slope_factor);
      at.store(data + index * panel_terms, sum * factor);
    });
  });
  Team::sync();
  const int last_channel = rows - outputs;
  Team::for_each_group(rows, [&](int row) {
    const auto share = [&](int panel, int j) {
      const Real* const own = data + (panel * rows + row) * panel_terms + j;
      const int apart = outputs * panel_terms;
      Real sum = row < last_channel ? own[0] : own[panel_nodes];
      if (row >= outputs) sum += own[panel_nodes - apart];
      if (row < last_channel && row + outputs >= last_channel) sum += own[apart];
      return sum;
    };
    Team::for_each_member(node_count(panels), [&](int node) {
      const int panel = node / panel_gaps;
      const int j = node % panel_gaps;
      Real sum = panel < panels ? share(panel, j) : 0;
      if (j == 0 && panel > 0) sum += share(panel - 1, panel_gaps);
      if (node == 0 && initial != nullptr) sum += initial[row];
      context.jets[row * context.jets_stride + node] = sum;
    });
  });
  Team::sync();
}

template <class Team, class Real>
PINNFLEET_INLINE void find_first_points(Context<Real>& context) {
  const int panels = context.run.mesh.panels;
  Team::for_each(panels + 1, [&](int panel) {
    int low = panel == panels ? context.task.points : 0;
    int high = panel == 0 ? 0 : context.task.points;
    while (low < high) {
      const int middle = (low + high) / 2;
      const bool before = context.points[middle] < context.edges[panel];
      low = before ? middle + 1 : low;
      high = before ? high : middle;
    }
    context.first_points[panel] = low;
  });
}

// The points of one panel among those of a batch, counted from the batch's first.
template <class V>
struct PanelPoints {
  using Real = RealOf<V>;

  const Real* sites;
  int begin, end;
  Real middle, per_half;

  PINNFLEET_INLINE PanelPoints(const Context<Real>& context, int panel, int first, int count)
      : sites(context.points + first),
        begin(std::max(context.first_points[panel] - first, 0)),
        end(std::min(context.first_points[panel + 1] - first, count)),
        middle((context.edges[panel] + context.edges[panel + 1]) / 2),
        per_half(2 / (context.edges[panel + 1] - context.edges[panel])) {}

  // Calls f(k, T_k) for each Chebyshev polynomial at a pack of points. Even and odd terms recur apart, which halves
  // the chain of dependent operations.
  template <class At, class F>
  PINNFLEET_INLINE void for_each_term(const At& at, const F& f) const {
    const V x = (at.load(sites, middle) - V(middle)) * V(per_half);
    const V second = mul_sub(x + x, x, V(1));
    const V twice_second = second + second;
    std::array<V, panel_terms> term = {V(1), x, second, mul_sub(twice_second, x, x)};
    PINNFLEET_UNROLL
    for (int k = 0; k < panel_terms; ++k) {
      if (k >= 4) term[k] = mul_sub(twice_second, term[k - 2], term[k - 4]);
      f(k, term[k]);
    }
  }
};

// Evaluates the series at `count` points from `first` on; row r goes to destination(r).
template <class Team, class Real, class Destination>
PINNFLEET_INLINE void interpolate(const Context<Real>& context, const Real* series, int first, int count,
                                  const Destination& destination) {
  using V = typename Team::Lanes;
  const int rows = context.task.rows;
  Team::for_each_group(context.run.mesh.panels * rows, [&](int index) {
    const PanelPoints<V> panel(context, index / rows, first, count);
    if (panel.begin >= panel.end) return;
    std::array<Real, panel_terms> terms;
    for (int k = 0; k < panel_terms; ++k) terms[k] = series[index * panel_terms + k];
    Real* const values = destination(index % rows);
    Team::for_each_lane(panel.begin, panel.end, [&](auto at) {
      std::array<V, 2> sums = {V(0), V(0)};
      panel.for_each_term(at,
                          [&](int k, V polynomial) { sums[k % 2] = mul_add(V(terms[k]), polynomial, sums[k % 2]); });
      at.store(values, sums[0] + sums[1]);
    });
  });
}

// The transpose of interpolate: adds to `moments` what the adjoints at source(r) give.
template <class Team, class Real, class Source>
PINNFLEET_INLINE void project(const Context<Real>& context, Real* moments, int first, int count, const Source& source) {
  using V = typename Team::Lanes;
  const int rows = context.task.rows;
  Team::for_each_group(context.run.mesh.panels * rows, [&](int index) {
    const PanelPoints<V> panel(context, index / rows, first, count);
    if (panel.begin >= panel.end) return;
    const Real* const adjoints = source(index % rows);
    std::array<V, panel_terms> sums;
    for (int k = 0; k < panel_terms; ++k) sums[k] = V(0);
    Team::for_each_lane(panel.begin, panel.end, [&](auto at) {
      const V adjoint = at.load(adjoints, 0);
      panel.for_each_term(at, [&](int k, V polynomial) { sums[k] = mul_add(adjoint, polynomial, sums[k]); });
    });
    Team::add_lane_sums(sums, moments + index * panel_terms);
  });
}
