// One thread as a Team (kernels/math/step.hpp), with points across SIMD lanes. Included once for each instruction set.

// A pack of a loop over points. The last may be partial: it reads and writes a whole pack, but changes only its own.
template <class Real, bool Whole>
struct PackAt {
  using V = Pack<Real>;

  int index;
  int count;

  [[nodiscard]] PINNFLEET_INLINE static auto first(int n) { return hn::FirstN(typename V::Tag(), std::max(n, 0)); }
  [[nodiscard]] PINNFLEET_INLINE V load(const Real* array, Real fill) const {
    return Whole ? V::load(array + index) : select(first(count), V::load(array + index), V(fill));
  }
  PINNFLEET_INLINE void store(Real* array, V v) const {
    (Whole ? v : select(first(count), v, V::load(array + index))).store(array + index);
  }
  [[nodiscard]] PINNFLEET_INLINE V split(int k, Real below, Real rest) const {
    return select(first(k - index), V(below), V(rest));
  }
};

template <class Scalar>
struct Thread {
  using Real = Scalar;
  using Pack = HWY_NAMESPACE::Pack<Real>;
  using Lanes = Pack;
  static constexpr int size = 1;
  static constexpr int batch = 1024 / sizeof(Real);  // twenty slots fit in L1
  static constexpr int granule = Pack::lanes;

  static constexpr int rank() { return 0; }
  static constexpr bool leads() { return true; }
  static void sync() {}

  template <class F>
  PINNFLEET_INLINE static void for_each(int count, const F& f) {
    for (int i = 0; i < count; ++i) f(i);
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_group(int count, const F& f) {
    for_each(count, f);
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_member(int count, const F& f) {
    for_each(count, f);
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_lane(int begin, int end, const F& f) {
    for (; begin + Pack::lanes <= end; begin += Pack::lanes) f(PackAt<Real, true>{begin, Pack::lanes});
    if (begin < end) f(PackAt<Real, false>{begin, end - begin});
  }
  template <class F>
  PINNFLEET_INLINE static void for_each_pack(int count, const F& f) {
    for_each_lane(0, count, f);
  }
  template <std::size_t Count>
  PINNFLEET_INLINE static void add_lane_sums(const std::array<Pack, Count>& sums, Real* totals) {
    HWY_NAMESPACE::add_lane_sums(sums, totals);
  }

  static Real sum(auto& /*context*/, const Real* array, int count) {
    std::array<Pack, 1> sums = {Pack(0)};
    for_each_pack(count, [&](auto at) { sums[0] = sums[0] + at.load(array, 0); });
    Real total = 0;
    add_lane_sums(sums, &total);
    return total;
  }

  // Four at a time, so that only one addition in four waits for the one before.
  static Real scan(Context<Real>& /*context*/, Real* array, int count) {
    Real total = 0;
    int i = 0;
    for (; i + 4 <= count; i += 4) {
      const Real two = array[i] + array[i + 1];
      const Real three = two + array[i + 2];
      const Real four = three + array[i + 3];
      array[i] += total;
      array[i + 1] = total + two;
      array[i + 2] = total + three;
      array[i + 3] = total += four;
    }
    for (; i < count; ++i) array[i] = total += array[i];
    return total;
  }
};

// Zeroed, aligned memory with room for a pack past its end.
template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t count) : bytes_(hwy::AllocateAligned<std::uint8_t>(size_in_bytes(count))) {
    if (!bytes_) throw std::bad_alloc();
    std::memset(bytes_.get(), 0, size_in_bytes(count));
  }
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(bytes_.get()); }

 private:
  static std::size_t size_in_bytes(std::size_t count) { return count * sizeof(T) + pack_padding * sizeof(double); }

  hwy::AlignedFreeUniquePtr<std::uint8_t[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
};
