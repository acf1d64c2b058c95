// The optimizer: Adam, whose update of a hidden matrix may be orthogonalised.

// Evens out the singular values of a matrix, and keeps its Frobenius norm. These are the five Newton-Schulz iterations
// of the Muon optimizer, X ← a·X + b·(XXᵀ)X + c·(XXᵀ)²X, on the matrix or its transpose, whichever is wider.
template <class Team, class Real>
PINNFLEET_OUTLINE void orthogonalise(Workspace<Real>& work, Real* matrix, int rows, int columns) {
  using V = typename Team::Pack;
  const int height = std::min(rows, columns);
  const int length = std::max(rows, columns);
  const int width = round_up(length, pack_padding);
  const auto entry = [&](int i, int j) -> Real& { return matrix[rows > columns ? j * columns + i : i * columns + j]; };
  const Rows<Real> x = {work.matrix_scratch[0], width};
  const Rows<Real> once = {work.matrix_scratch[1], width};
  const Rows<Real> twice = {work.matrix_scratch[2], width};
  Real* const gram = work.matrix_scratch[3];

  for_each_entry<Team>(height, width, [&](int i, int j) { x[i][j] = j < length ? entry(i, j) : 0; });
  Team::sync();
  const Real norm = sqrt(sum_of_squares<Team>(work, x.data, height * width));
  if (!(norm > 0)) return;
  for_each_cell<Team>(1, height * width, [&](int, int k) { (V::load(x.data + k) * V(1 / norm)).store(x.data + k); });
  for (int iteration = 0; iteration < 5; ++iteration) {
    fill_cells<Team>(Rows<Real>{gram, 0}, 1, height * width, 0);
    Team::sync();
    Team::add_products(x, height, x, height, width, gram);
    Team::sync();
    Team::multiply({gram, height, 1}, height, height, width, x, once);
    Team::sync();
    Team::multiply({gram, height, 1}, height, height, width, once, twice);
    Team::sync();
    for_each_cell<Team>(1, height * width, [&](int, int k) {
      const V higher = mul_sub(V(Real(2.0315)), V::load(twice.data + k), V(Real(4.775)) * V::load(once.data + k));
      mul_add(V(Real(3.4445)), V::load(x.data + k), higher).store(x.data + k);
    });
  }
  Team::sync();
  const Real scale = norm / sqrt(sum_of_squares<Team>(work, x.data, height * width));
  for_each_entry<Team>(height, length, [&](int i, int j) { entry(i, j) = scale * x[i][j]; });
  Team::sync();
}

// Moves the weights from `begin` to `end`, which have had `done` updates, along scale × the gradient. It spoils that.
template <class Team, class Real>
PINNFLEET_OUTLINE void update_weights(Workspace<Real>& work, int begin, int end, double rate, int done, Real scale) {
  using V = typename Team::Pack;
  const Adam<Real> adam(rate, done);
  Real* const change = work.gradient + begin;
  Real* const weights = work.weights + begin;
  Real* const adam_m = work.state + work.launch.design.size() + begin;
  Real* const adam_v = adam_m + work.launch.design.size();
  for_each_cell<Team>(1, end - begin, [&](int, int k) {
    V step(0);
    V m = V::load(adam_m + k);
    V v = V::load(adam_v + k);
    adam.update(V(scale) * V::load(change + k), step, m, v);
    step.store(change + k);
    m.store(adam_m + k);
    v.store(adam_v + k);
  });
  Team::sync();
  for (int k = 0; k < work.launch.matrix_count; ++k) {
    const MatrixPlace matrix = work.launch.matrices[k];
    if (matrix.offset < begin || matrix.offset >= end) continue;
    orthogonalise<Team>(work, work.gradient + matrix.offset, matrix.rows, matrix.columns);
  }
  for_each_cell<Team>(1, end - begin,
                      [&](int, int k) { (V::load(weights + k) + V::load(change + k)).store(weights + k); });
  Team::sync();
}
