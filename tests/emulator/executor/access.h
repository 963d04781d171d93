// Checks each load and store of a running kernel.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace emulator {

/// Fresh memory is full of this byte, which makes a NaN of every floating-point type.
inline constexpr char kPoison = -1;
/// That a block can ask for, on the largest architecture.
inline constexpr int kMaxSharedBytes = 227 * 1024;

struct Region {
  std::span<char> bytes;
  bool writable;
  std::string name;
};

/// What a launch does to global memory.
struct Journal {
  struct Store {
    char* address;
    char before;
  };
  std::vector<Store> stores;
  bool has_atomics = false;
};

/// Besides its stack and its shared memory, a thread may now touch only `regions`. `journal` may
/// be null.
void BeginLaunch(std::vector<Region> regions, int dynamic_shared_bytes, Journal* journal);
void PoisonSharedMemory();
/// At a barrier: what came before it cannot race with what follows.
void ForgetSharedAccesses();

}  // namespace emulator
