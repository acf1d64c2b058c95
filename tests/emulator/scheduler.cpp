// Runs the threads of a block as fibers. A waiting fiber jumps straight to the next, so a wait costs one switch.
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstring>
#include <iostream>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/cuda/intrinsics.cuh"
#include "tests/emulator/device.hpp"
#include "tests/emulator/emulator.hpp"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace pinnfleet::emulator {
namespace {

// Boost's fiber class tells AddressSanitizer of a switch only in its ucontext form, which makes a system call each
// time.
namespace context = boost::context::detail;

constexpr std::size_t stack_bytes = std::size_t{256} << 10;
// Forbidden bytes on each side of shared memory: enough that no index into the largest block's memory jumps them.
constexpr std::size_t shared_guard = std::size_t{256} << 10;

struct Fiber {
  context::fcontext_t context = nullptr;
  const void* stack = nullptr;
  std::size_t stack_size = 0;
  dim3 index;
  int warp = 0;
  int lane = 0;
  unsigned turn = 0;  // the fiber's bit in Warp::ready
  unsigned mask = 0;  // of the warp operation that it waits in, and likewise:
  WarpOperation operation = nullptr;
  void* operands = nullptr;
};

struct Warp {
  std::array<int, warp_size> lanes{};  // in the order of their turns
  unsigned ready = 0;                  // by turn
  unsigned alive = 0;                  // by lane
  unsigned meeting = 0;                // by lane: those waiting in a warp operation
};

class Scheduler {
 public:
  void set_order(ThreadOrder order, std::uint32_t seed) {
    const std::scoped_lock lock(mutex_);
    order_ = order;
    random_.seed(seed);
  }

  bool run(const cudaLaunchConfig_t& config, const std::function<void()>& body) {
    const std::scoped_lock lock(mutex_);
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    body_ = &body;
    failed_ = false;
    shared_.resize(2 * shared_guard + config.dynamicSmemBytes);
    __asan_poison_memory_region(shared_.data(), shared_.size());
    __asan_unpoison_memory_region(shared_memory(), config.dynamicSmemBytes);
    std::vector<int> blocks(std::size_t{gridDim.x} * gridDim.y * gridDim.z);
    arrange(blocks);
    for (const int block : blocks) {
      blockIdx = unflatten(block, gridDim);
      std::memset(shared_memory(), poison_byte, config.dynamicSmemBytes);
      run_block();
      if (failed_) break;
    }
    __asan_unpoison_memory_region(shared_.data(), shared_.size());
    if (!failed_) return true;
    // The abandoned frames have left their red zones behind.
    for (const Fiber& fiber : fibers_) __asan_unpoison_memory_region(fiber.stack, fiber.stack_size);
    return false;
  }

  std::byte* shared_memory() { return shared_.data() + shared_guard; }
  [[nodiscard]] int lane() const { return current_->lane; }

  void meet_in_block(const char* file, int line) {
    if (at_barrier_++ == 0) barrier_ = {file, line};
    if (line != barrier_.line) {
      fail("threads wait at different barriers, ", barrier_.file, ":", barrier_.line, " and ", file, ":", line);
    }
    switch_to(next(), true);
  }

  void meet_in_warp(unsigned mask, WarpOperation operation, void* operands) {
    Fiber& self = *current_;
    if ((mask >> self.lane & 1) == 0) fail("a lane is missing from its own mask");
    self.mask = mask;
    self.operation = operation;
    self.operands = operands;
    warps_[self.warp].meeting |= 1U << self.lane;
    complete_if_all_came(self);
    switch_to(next(), true);
  }

 private:
  static dim3 unflatten(unsigned index, dim3 size) {
    return {index % size.x, index / size.x % size.y, index / (size.x * size.y)};
  }

  void arrange(std::span<int> indices) {
    std::iota(indices.begin(), indices.end(), 0);
    if (order_ == ThreadOrder::reverse) std::ranges::reverse(indices);
    if (order_ == ThreadOrder::shuffled) std::ranges::shuffle(indices, random_);
  }

  Fiber& fiber_at(int warp, int lane) { return fibers_[warp * warp_size + lane]; }

  void run_block() {
    const int threads = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    fibers_.assign(threads, {});
    warps_.assign((threads + warp_size - 1) / warp_size, {});
    warp_order_.resize(warps_.size());
    while (std::ssize(stacks_) < threads) stacks_.push_back(std::make_unique_for_overwrite<Stack>());
    for (int thread = 0; thread < threads; ++thread) {
      // Staggered tops keep the fibers' frames out of each other's cache sets.
      const std::size_t size = stack_bytes - std::size_t(thread % warp_size) * 128;
      std::byte* stack = stacks_[thread]->data();
      fibers_[thread] = {context::make_fcontext(stack + size, size, &Scheduler::enter),
                         stack,
                         size,
                         unflatten(thread, blockDim),
                         thread / warp_size,
                         thread % warp_size};
      warps_[thread / warp_size].alive |= 1U << thread % warp_size;
    }
    release_block();
    current_ = &host_;
    switch_to(next(), true);
  }

  void release_block() {
    at_barrier_ = 0;
    warp_turn_ = 0;
    arrange(warp_order_);
    for (const int index : warp_order_) {
      Warp& warp = warps_[index];
      arrange(warp.lanes);
      for (int turn = 0; turn < warp_size; ++turn) {
        if ((warp.alive >> warp.lanes[turn] & 1) == 0) continue;
        warp.ready |= fiber_at(index, warp.lanes[turn]).turn = 1U << turn;
      }
    }
  }

  // Completes the warp operation that `waiting` is in, unless a lane is still to come.
  void complete_if_all_came(const Fiber& waiting) {
    Warp& warp = warps_[waiting.warp];
    const unsigned members = waiting.mask & warp.alive;
    if ((warp.meeting & members) != members) return;
    std::array<void*, warp_size> operands{};
    unsigned turns = 0;
    for (unsigned rest = members; rest != 0; rest &= rest - 1) {
      const Fiber& member = fiber_at(waiting.warp, std::countr_zero(rest));
      if (member.mask != waiting.mask || member.operation != waiting.operation) return;
      operands[member.lane] = member.operands;
      turns |= member.turn;
    }
    if (const char* fault = waiting.operation(operands)) fail(fault);
    warp.meeting &= ~members;
    warp.ready |= turns;
  }

  // The fiber whose turn it is, or the host once the block is over.
  Fiber& next() {
    for (;; release_block()) {
      for (; warp_turn_ < warps_.size(); ++warp_turn_) {
        const int index = warp_order_[warp_turn_];
        Warp& warp = warps_[index];
        if (warp.ready != 0) {
          const int turn = std::countr_zero(warp.ready);
          warp.ready &= warp.ready - 1;
          return fiber_at(index, warp.lanes[turn]);
        }
        if (warp.meeting != 0) fail("a warp operation waits for lanes that never reach it");
      }
      if (at_barrier_ == 0) return host_;
    }
  }

  // Abandons the block's fibers, so nothing on their stacks may own memory.
  void fail(const auto&... reason) {
    ((std::cerr << "CUDA emulator, block " << blockIdx.x << ": ") << ... << reason) << '\n';
    failed_ = true;
    switch_to(host_, false);
  }

  void switch_to(Fiber& to, bool will_resume) {
    Fiber* from = std::exchange(current_, &to);
    if (from == &to) return;
    threadIdx = to.index;
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(will_resume ? &fake_stack : nullptr, to.stack, to.stack_size);
    arrive(context::jump_fcontext(to.context, from), fake_stack);
  }

  static void arrive(context::transfer_t transfer, void* fake_stack) {
    Fiber& from = *static_cast<Fiber*>(transfer.data);
    from.context = transfer.fctx;
    __sanitizer_finish_switch_fiber(fake_stack, &from.stack, &from.stack_size);
  }

  static void enter(context::transfer_t transfer);

  void run_thread() {
    (*body_)();
    Warp& warp = warps_[current_->warp];
    warp.alive &= ~(1U << current_->lane);
    for (int lane = 0; lane < warp_size; ++lane) {
      if ((warp.meeting >> lane & 1) != 0) complete_if_all_came(fiber_at(current_->warp, lane));
    }
    switch_to(next(), false);
  }

  using Stack = std::array<std::byte, stack_bytes>;

  std::mutex mutex_;
  ThreadOrder order_ = ThreadOrder::forward;
  std::minstd_rand random_;
  std::vector<std::unique_ptr<Stack>> stacks_;
  std::vector<std::byte> shared_;
  const std::function<void()>* body_ = nullptr;
  bool failed_ = false;

  Fiber host_;
  Fiber* current_ = &host_;
  std::vector<Fiber> fibers_;
  std::vector<Warp> warps_;
  std::vector<int> warp_order_;
  std::size_t warp_turn_ = 0;
  int at_barrier_ = 0;
  struct {
    const char* file;
    int line;
  } barrier_{};
};

Scheduler scheduler;

void Scheduler::enter(context::transfer_t transfer) {
  arrive(transfer, nullptr);
  scheduler.run_thread();
}

}  // namespace

void set_thread_order(ThreadOrder order, std::uint32_t seed) { scheduler.set_order(order, seed); }

bool run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& body) {
  return scheduler.run(config, body);
}

int lane() { return scheduler.lane(); }

void meet_in_warp(unsigned mask, WarpOperation operation, void* operands) {
  scheduler.meet_in_warp(mask, operation, operands);
}

}  // namespace pinnfleet::emulator

std::byte* pinnfleet::cuda::shared_memory() { return pinnfleet::emulator::scheduler.shared_memory(); }

void __syncthreads(const char* file, int line) { pinnfleet::emulator::scheduler.meet_in_block(file, line); }
