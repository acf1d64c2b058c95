// Runs a straight-line program over many points at once, so that decoding an instruction costs little for each.

// Slot k is the `packs` packs from slots[k·packs] on. Uniform k lies before them, at slots[~k], in every lane.
template <class V>
struct RegisterFile {
  using Real = RealOf<V>;

  V* slots;
  int packs;

  // The number of Reals that a file needs.
  PINNFLEET_INLINE static int size(const ProgramView<Real>& program, int packs) {
    return (program.uniforms + program.constant_count + program.slots * packs) * lanes_of<V>;
  }
  // Lays a file over `memory`, which is aligned for V.
  PINNFLEET_INLINE static RegisterFile over(Real* memory, const ProgramView<Real>& program, int packs) {
    return {reinterpret_cast<V*>(memory) + program.uniforms + program.constant_count, packs};
  }
  [[nodiscard]] PINNFLEET_INLINE int capacity() const { return packs * lanes_of<V>; }
  [[nodiscard]] PINNFLEET_INLINE Real* points(int slot) const { return reinterpret_cast<Real*>(slots + slot * packs); }
  // Sets uniform or constant k.
  PINNFLEET_INLINE void fill(int k, const ProgramView<Real>& program, const Real* uniforms) const {
    slots[~k] = V(k < program.uniforms ? uniforms[k] : program.constants[k - program.uniforms]);
  }
};

// The packs of an operand, one after the other. A uniform repeats.
template <class V>
class Operand {
 public:
  PINNFLEET_INLINE Operand(RegisterFile<V> file, int k, int first)
      : pack_(file.slots + (k < 0 ? k : k * file.packs + first)), step_(k < 0 ? 0 : 1) {}

  PINNFLEET_INLINE RealOf<V>* next_lanes() {
    pack_ += step_;
    return reinterpret_cast<RealOf<V>*>(pack_ - step_);
  }
  PINNFLEET_INLINE V next() { return load_pack<V>(next_lanes()); }

 private:
  V* pack_;
  std::ptrdiff_t step_;
};

// Works on `count` packs from `first` on. Callers that take different packs need no barrier. A caller
// that is `alone` has the whole file to itself.
template <class V>
PINNFLEET_INLINE void interpret(const ProgramView<RealOf<V>>& program, RegisterFile<V> file, int first, int count,
                                bool alone = true) {
  using Real = RealOf<V>;
  const Instruction* const code = program.code;
  const int length = program.length;
  if (length == 0) return;
  Instruction upcoming = code[0];
  for (int place = 1; place <= length; ++place) {
    const Instruction instruction = upcoming;
    upcoming = code[place < length ? place : 0];
    V* const out = file.slots + (instruction.out * file.packs + first);
    Operand<V> first_operand(file, instruction.a, first);
    Operand<V> second_operand(file, instruction.b, first);
    Operand<V> third_operand(file, instruction.c, first);
    const auto map = [&](const auto& f) {
      for (int i = 0; i < count; ++i) {
        store_pack(f(first_operand.next(), second_operand.next(), third_operand.next()),
                   reinterpret_cast<Real*>(out + i));
      }
    };
    const auto map_lanes = [&](const auto& f) {
      for (int i = 0; i < count; ++i) {
        const Real* const a = first_operand.next_lanes();
        const Real* const b = second_operand.next_lanes();
#pragma unroll 1
        for (int lane = 0; lane < lanes_of<V>; ++lane) reinterpret_cast<Real*>(out + i)[lane] = f(a + lane, b + lane);
      }
    };
    using In = V;
    switch (instruction.op) {
      case Op::copy: map([](In a, In, In) { return a; }); break;
      case Op::neg: map([](In a, In, In) { return -a; }); break;
      case Op::abs: map([](In a, In, In) { return abs(a); }); break;
      case Op::floor: map([](In a, In, In) { return floor(a); }); break;
      case Op::sqrt: map([](In a, In, In) { return sqrt(a); }); break;
      case Op::exp: map([](In a, In, In) { return exp(a); }); break;
      case Op::log: map([](In a, In, In) { return log(a); }); break;
      case Op::sin: map([](In a, In, In) { return sin(a); }); break;
      case Op::cos: map([](In a, In, In) { return cos(a); }); break;
      case Op::tanh: map([](In a, In, In) { return tanh(a); }); break;
      case Op::add: map([](In a, In b, In) { return a + b; }); break;
      case Op::sub: map([](In a, In b, In) { return a - b; }); break;
      case Op::mul: map([](In a, In b, In) { return a * b; }); break;
      case Op::div: map([](In a, In b, In) { return a / b; }); break;
      case Op::less: map([](In a, In b, In) { return select(a < b, V(1), V(0)); }); break;
      case Op::less_equal: map([](In a, In b, In) { return select(a <= b, V(1), V(0)); }); break;
      case Op::equal: map([](In a, In b, In) { return select(a == b, V(1), V(0)); }); break;
      case Op::mul_add: map([](In a, In b, In c) { return mul_add(a, b, c); }); break;
      case Op::mul_sub: map([](In a, In b, In c) { return mul_sub(a, b, c); }); break;
      case Op::neg_mul_add: map([](In a, In b, In c) { return neg_mul_add(a, b, c); }); break;
      case Op::select: map([](In a, In b, In c) { return select(a == V(0), c, b); }); break;
      case Op::table:
      case Op::table_slope:
        map_lanes([&](const Real* a, const Real*) {
          return table_lookup(program.tables + instruction.b, *a, instruction.op == Op::table_slope);
        });
        break;
      case Op::growth:
        for (int i = 0; i < count; ++i) unstable_growth(out + i, file.packs, instruction.a, alone);
        break;
      default: map_lanes([&](const Real* a, const Real* b) { return lane_function(instruction.op, *a, *b); });
    }
  }
}
