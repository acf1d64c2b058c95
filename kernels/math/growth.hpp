// Op::growth on one pack: entry k of the instruction's block is block[k·stride].
template <class V>
PINNFLEET_OUTLINE void unstable_growth(V* block, int stride, int n) {
  for (int k = 0; k <= n * n; ++k) block[k * stride] = V(NAN);
}
