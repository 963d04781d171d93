#include "executor/block.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "executor/access.h"
#include "text.h"

#ifndef __x86_64__
#error "the emulator switches fibers in x86-64 assembly"
#endif

/// Saves this fiber's stack pointer in `*from`, and goes on with the fiber that was saved as `to`.
/// It jumps there, since a `ret` to another fiber's caller would be mispredicted each time.
extern "C" [[gnu::visibility("hidden")]] void SwitchFiber(void** from, void* to);
asm(R"(
  .pushsection .text
SwitchFiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

namespace emulator {

Position position;

namespace {

constexpr int kSavedRegisters = 6;
// The GPU's limit on local memory. The odd part spreads the stacks over the sets of the cache.
constexpr size_t kStackBytes = 512 * 1024 + 320;

enum class State : uint8_t { kNew, kAtBarrier, kAtShuffle, kExited };

struct Thread {
  State state = State::kNew;
  int line = 0;  // Where it waits.
  int partner = 0;
  unsigned long long offered = 0;
  unsigned long long received = 0;
  void* stack_pointer = nullptr;
};

alignas(16) char stacks[kMaxThreads * kStackBytes];

struct {
  const Entry* entry;
  const unsigned long long* arguments;
  int step;  // From one thread's number to that of the next to run.
  Thread threads[kMaxThreads];
  void* scheduler;
  std::string fault;
} block;

Thread& Running() { return block.threads[position.thread.x]; }

void Suspend(State state, int line) {
  Thread& thread = Running();
  thread.state = state;
  thread.line = line;
  SwitchFiber(&thread.stack_pointer, block.scheduler);
}

/// A thread that ends without ever waiting leaves its fiber to the next lane, so without
/// barriers and shuffles a warp is a plain loop.
void FiberMain() {
  for (;;) {
    block.entry->run(block.arguments);
    const unsigned next = position.thread.x + block.step;
    if (Running().state != State::kNew || next / kWarp != position.thread.x / kWarp) break;
    if (next >= position.block_size.x) break;
    Running().state = State::kExited;
    position.thread.x = next;
  }
  Suspend(State::kExited, 0);
}

void Resume(int number) {
  Thread& thread = block.threads[number];
  if (thread.state == State::kNew) {
    auto** top = reinterpret_cast<void**>(stacks + (number + 1) * kStackBytes);
    top[-2] = reinterpret_cast<void*>(FiberMain);  // top[-1] stands for its return address.
    thread.stack_pointer = static_cast<void*>(top - 2 - kSavedRegisters);
  }
  position.thread.x = number;
  SwitchFiber(&block.scheduler, thread.stack_pointer);
}

std::string Whereabouts(const Thread& thread) {
  const std::string name = Str("thread ", &thread - block.threads);
  if (thread.state == State::kExited) return name + " has exited";
  return Str(name, " waits at the ", thread.state == State::kAtBarrier ? "barrier" : "shuffle",
             " on line ", thread.line);
}

/// Whether all of `threads` are at one place. If not, that is the block's fault.
bool Converged(std::span<const Thread> threads) {
  const Thread& first = threads.front();
  for (const Thread& thread : threads) {
    if (thread.state == first.state && thread.line == first.line) continue;
    const bool shuffle = first.state == State::kAtShuffle || thread.state == State::kAtShuffle;
    block.fault = Str("divergent ", shuffle ? "shuffle: " : "barrier: ", Whereabouts(first),
                      ", but ", Whereabouts(thread));
    return false;
  }
  return true;
}

/// Runs a warp through its shuffles to a barrier or its end. False after a fault.
bool RunWarp(int first) {
  const std::span lanes(block.threads + first, std::min<int>(kWarp, position.block_size.x - first));
  const int count = lanes.size();
  for (;;) {
    for (int i = 0; i < count; ++i) {
      const int lane = block.step > 0 ? i : count - 1 - i;
      if (lanes[lane].state != State::kExited) Resume(first + lane);
      if (!block.fault.empty()) return false;
    }
    if (!Converged(lanes)) return false;
    if (lanes.front().state != State::kAtShuffle) return true;
    for (Thread& thread : lanes) thread.received = block.threads[thread.partner].offered;
  }
}

}  // namespace

std::string RunBlock(const Entry& entry, const unsigned long long* arguments, bool reversed) {
  block.entry = &entry;
  block.arguments = arguments;
  block.step = reversed ? -1 : 1;
  block.fault.clear();
  const std::span threads(block.threads, position.block_size.x);
  for (Thread& thread : threads) {
    thread.state = State::kNew;
    thread.line = 0;
  }
  const int warps = (threads.size() + kWarp - 1) / kWarp;
  do {
    ForgetSharedAccesses();
    for (int i = 0; i < warps; ++i) {
      if (!RunWarp((reversed ? warps - 1 - i : i) * kWarp)) return block.fault;
    }
  } while (Converged(threads) && threads.front().state == State::kAtBarrier);
  return block.fault;
}

void Fault(const std::string& what) {
  block.fault = Str("thread ", position.thread.x, ": ", what);
  Suspend(State::kExited, 0);
  __builtin_unreachable();
}

std::span<char> Stacks() noexcept { return stacks; }

void Trap(const char* what, unsigned line) { Fault(Str(what, " on line ", line)); }

void Barrier(int line) { Suspend(State::kAtBarrier, line); }

unsigned long long ShuffleXor(int line, unsigned mask, unsigned long long bits, int distance) {
  if (mask != ~0U || distance < 0 || distance >= kWarp || position.block_size.x % kWarp != 0) {
    Trap("a shuffle that is not within one whole warp", line);
  }
  Thread& thread = Running();
  thread.offered = bits;
  thread.partner = position.thread.x ^ distance;
  Suspend(State::kAtShuffle, line);
  return thread.received;
}

}  // namespace emulator
