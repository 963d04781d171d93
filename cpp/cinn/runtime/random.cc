#include "cinn/runtime/random.h"

#include <unistd.h>

#include <atomic>
#include <chrono>

#include "cinn/ir/dim.h"

namespace cinn::runtime {
namespace {

std::atomic<uint64_t> global_seed = 0;
std::atomic<uint64_t> calls = 0;

/// SplitMix64's one-to-one mixing function.
uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Asked for in each call, so that a forked child does not repeat its parent's numbers.
uint64_t UnrepeatableSeed() {
  return Mix(getpid()) + std::chrono::system_clock::now().time_since_epoch().count();
}

}  // namespace

uint64_t Seed(uint64_t seed) {
  if (seed == 0) return global_seed;
  global_seed = seed;
  calls = 0;
  return seed;
}

uint64_t ClearSeed() { return global_seed.exchange(0); }

ir::Expr RandomKeySymbol() {
  static const auto* const kSymbol = new ir::Expr(Dim::Symbol("<random key>").expr());
  return *kSymbol;
}

int64_t NextRandomKey() {
  const uint64_t seed = global_seed;
  // Without its top bit, since a symbol is never negative.
  return static_cast<int64_t>(Mix(Mix(seed != 0 ? seed : UnrepeatableSeed()) + calls++) >> 1);
}

}  // namespace cinn::runtime
