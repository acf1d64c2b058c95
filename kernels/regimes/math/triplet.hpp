// The triplet loss: the mean of max(d(a, p) - d(a, n) + margin, 0) over every anchor a, positive p and negative n of a
// batch, with Euclidean distances.

// Returns the loss of the first `size` columns of `codes`, and adds weight × its gradient to work.code_adjoint. Without
// a triplet the loss is zero, and so is the gradient of a distance of zero.
template <class Team, class Real>
PINNFLEET_OUTLINE Real triplet_loss(Workspace<Real>& work, Rows<Real> codes, int size, Real weight) {
  using V = typename Team::Pack;
  constexpr Real far = 1e30F;  // a pair of the other kind is never active
  const int latent = work.launch.design.latent();
  const int columns = round_up(size, pack_padding);
  const Real margin = Real(work.record->objective.margin);
  const int* const regimes = work.launch.data.regimes;
  const Member<Real>* const members = work.members;
  const Rows<Real> distances = work.distances;
  const Rows<Real> positives = work.positives;
  const Rows<Real> negatives = work.negatives;
  const Rows<Real> pulls = work.pulls;
  Real* const partials = work.partials;

  for_each_cell<Team>(size, columns, [&](int anchor, int other) {
    V sum(0);
    for (int k = 0; k < latent; ++k) {
      const V difference = V::load(codes[k] + other) - V(codes[k][anchor]);
      sum = mul_add(difference, difference, sum);
    }
    sqrt(sum).store(distances[anchor] + other);
  });
  Team::sync();
  Team::for_each(size, [&](int anchor) {
    int alike = 0;
    for (int other = 0; other < columns; ++other) {
      const bool same = other < size && regimes[members[other].trajectory] == regimes[members[anchor].trajectory];
      positives[anchor][other] = same && other != anchor ? distances[anchor][other] + margin : -far;
      negatives[anchor][other] = !same && other < size ? distances[anchor][other] : far;
      alike += int(same);
    }
    partials[anchor] = Real((alike - 1) * (size - alike));
  });
  Team::sync();
  const Real triplets = Team::sum(work, partials, size);
  if (triplets == 0) return 0;

  // A distance's slope is the number of active triplets in which it is the positive's, less those as the negative's.
  for_each_cell<Team>(size, columns, [&](int anchor, int other) {
    const V positive = V::load(positives[anchor] + other);
    const V negative = V::load(negatives[anchor] + other);
    V count(0);
    for (int third = 0; third < size; ++third) {
      count = count + (select(V(negatives[anchor][third]) < positive, V(1), V(0)) -
                       select(negative < V(positives[anchor][third]), V(1), V(0)));
    }
    count.store(pulls[anchor] + other);
  });
  Team::sync();
  const Rows<Real> springs = positives;
  for_each_entry<Team>(size, columns, [&](int anchor, int other) {
    const Real distance = distances[anchor][other];
    springs[anchor][other] =
        other < size && distance > 0 ? (pulls[anchor][other] + pulls[other][anchor]) / distance : 0;
  });
  Team::for_each(size, [&](int anchor) {
    Real sum = 0;
    for (int other = 0; other < size; ++other) {
      sum += pulls[anchor][other] * (distances[anchor][other] + (pulls[anchor][other] > 0 ? margin : 0));
    }
    partials[anchor] = sum;
  });
  Team::sync();
  const Rows<Real> adjoint = work.code_adjoint;
  for_each_cell<Team>(latent, columns, [&](int k, int column) {
    const V own = V::load(codes[k] + column);
    V sum(0);
    for (int other = 0; other < size; ++other) {
      sum = mul_add(V::load(springs[other] + column), own - V(codes[k][other]), sum);
    }
    mul_add(V(weight / triplets), sum, V::load(adjoint[k] + column)).store(adjoint[k] + column);
  });
  return Team::sum(work, partials, size) / triplets;
}
