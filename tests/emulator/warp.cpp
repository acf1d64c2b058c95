// The operations that the lanes of a warp do together.
#include <array>
#include <bit>
#include <cstdint>

#include "kernels/cuda/intrinsics.cuh"
#include "tests/emulator/device.hpp"

namespace pinnfleet::emulator {
namespace {

using Operands = std::span<void* const, warp_size>;

struct Shuffle {
  std::uint64_t given;
  int source;
  std::uint64_t taken = 0;
};

const char* exchange(Operands lanes) {
  for (void* lane : lanes) {
    if (lane == nullptr) continue;
    auto& shuffle = *static_cast<Shuffle*>(lane);
    // CUDA leaves the value from a lane that takes no part undefined.
    const auto* source = static_cast<const Shuffle*>(lanes[shuffle.source]);
    shuffle.taken = source != nullptr ? source->given : ~std::uint64_t{0};
  }
  return nullptr;
}

struct Fragments {
  std::array<float, 4> d;
  std::array<std::uint32_t, 4> a;
  std::array<std::uint32_t, 2> b;
};

double from_tf32(std::uint32_t bits) { return std::bit_cast<float>(bits & 0xffffe000); }

// PTX does not specify how the sum is rounded. Cutting it off is the harsher choice, since its errors add up.
float round_toward_zero(double sum) {
  return static_cast<float>(std::bit_cast<double>(std::bit_cast<std::uint64_t>(sum) >> 29 << 29));
}

// The layouts are those of the PTX manual's "Matrix Fragments for mma.m16n8k8".
const char* multiply_tiles(Operands lanes) {
  std::array<std::array<double, 8>, 16> a{};  // [row][k]
  std::array<std::array<double, 8>, 8> b{};   // [column][k]
  for (int lane = 0; lane < warp_size; ++lane) {
    if (lanes[lane] == nullptr) return "mma needs all the lanes of a warp";
    const auto& fragments = *static_cast<const Fragments*>(lanes[lane]);
    for (int i = 0; i < 4; ++i) a[lane / 4 + 8 * (i % 2)][lane % 4 + 4 * (i / 2)] = from_tf32(fragments.a[i]);
    for (int i = 0; i < 2; ++i) b[lane / 4][lane % 4 + 4 * i] = from_tf32(fragments.b[i]);
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    auto& d = static_cast<Fragments*>(lanes[lane])->d;
    for (int i = 0; i < 4; ++i) {
      double sum = d[i];
      for (int k = 0; k < 8; ++k) sum += a[lane / 4 + 8 * (i / 2)][k] * b[2 * (lane % 4) + i % 2][k];
      d[i] = round_toward_zero(sum);
    }
  }
  return nullptr;
}

}  // namespace

std::uint64_t shuffle_bits(unsigned mask, std::uint64_t bits, int source) {
  Shuffle shuffle{bits, source};
  meet_in_warp(mask, exchange, &shuffle);
  return shuffle.taken;
}

}  // namespace pinnfleet::emulator

void pinnfleet::cuda::mma_tf32(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
                               const std::array<std::uint32_t, 2>& b) {
  emulator::Fragments fragments{d, a, b};
  emulator::meet_in_warp(emulator::whole_warp, emulator::multiply_tiles, &fragments);
  d = fragments.d;
}

void __syncwarp(unsigned mask) {
  pinnfleet::emulator::meet_in_warp(
      mask, [](pinnfleet::emulator::Operands) -> const char* { return nullptr; }, nullptr);
}
