#include "executor/access.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "executor/block.h"
#include "text.h"

namespace emulator {

/// Shared arrays are this far apart, so that an overrun of one does not land in the next.
constexpr size_t kSharedSlotBytes = 1 << 20;
constexpr size_t kSharedSlots = 128;

alignas(16) unsigned char dynamic_shared[kSharedSlots * kSharedSlotBytes];

namespace {

constexpr int16_t kNobody = -1;
constexpr int16_t kSeveral = -2;

/// Who has touched a byte of shared memory since the last barrier.
struct Use {
  uint32_t interval = 0;
  int16_t writer = kNobody;
  int16_t reader = kNobody;
};

struct SharedArray {
  const void* site;
  Region region;
  std::vector<Use> uses;
};

struct {
  std::vector<Region> regions;
  std::vector<SharedArray> shared;  // One for each slot, and the dynamic one is first.
  Journal* journal;
  uint32_t interval;
} launch;

const std::span<char> kStacks = Stacks();

size_t OffsetIn(const void* start, const char* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
}

bool Holds(std::span<char> memory, const char* address, size_t bytes) {
  const size_t offset = OffsetIn(memory.data(), address);
  return offset < memory.size() && offset + bytes <= memory.size();
}

char* AddSharedArray(const void* site, const std::string& name, size_t bytes, size_t offset) {
  char* data = reinterpret_cast<char*>(dynamic_shared) + launch.shared.size() * kSharedSlotBytes;
  launch.shared.push_back({site, {{data + offset, bytes}, true, name}, std::vector<Use>(bytes)});
  std::ranges::fill(launch.shared.back().region.bytes, kPoison);
  return data + offset;
}

/// Blames the nearest region.
[[noreturn, gnu::noinline]] void Overrun(const char* address, size_t bytes, bool store) {
  std::vector<Region> all = launch.regions;
  for (const SharedArray& array : launch.shared) all.push_back(array.region);
  const auto offset = [&](const Region& region) -> int64_t {
    return OffsetIn(region.bytes.data(), address);
  };
  const Region& nearest = *std::ranges::min_element(all, {}, [&](const Region& region) {
    return std::max(-offset(region), offset(region) - std::ssize(region.bytes));
  });
  Fault(Str(Holds(nearest.bytes, address, bytes) ? "read-only memory: " : "overrun: ",
            store ? "a store" : "a load", " of ", bytes, " bytes at offset ", offset(nearest),
            " of ", nearest.name, ", which has ", nearest.bytes.size()));
}

[[noreturn, gnu::noinline]] void Race(const SharedArray& array, size_t offset, bool store) {
  const Use& use = array.uses[offset];
  const bool written = use.writer != kNobody && use.writer != static_cast<int>(position.thread.x);
  Fault(Str("race: it ", store ? "writes" : "reads", " byte ", offset, " of ", array.region.name,
            ", which another thread has ", written ? "written" : "read",
            " with no barrier in between"));
}

void UseShared(SharedArray& array, const char* address, size_t bytes, bool store) {
  const int16_t self = position.thread.x;
  const size_t first = address - array.region.bytes.data();
  for (size_t offset = first; offset < first + bytes; ++offset) {
    Use& use = array.uses[offset];
    if (use.interval != launch.interval) use = {launch.interval};
    if (use.writer != kNobody && use.writer != self) Race(array, offset, store);
    const bool read_by_others = use.reader != kNobody && use.reader != self;
    if (store && read_by_others) Race(array, offset, store);
    (store ? use.writer : use.reader) = read_by_others ? kSeveral : self;
  }
}

/// Returns whether the bytes are in global memory.
[[gnu::always_inline]] inline bool Check(const char* address, size_t bytes, bool store) {
  if (Holds(kStacks, address, bytes)) return false;
  if (const size_t slot = OffsetIn(dynamic_shared, address) / kSharedSlotBytes;
      slot < launch.shared.size() && Holds(launch.shared[slot].region.bytes, address, bytes)) {
    UseShared(launch.shared[slot], address, bytes, store);
    return false;
  }
  for (const Region& region : launch.regions) {
    if (Holds(region.bytes, address, bytes) && (region.writable || !store)) return true;
  }
  Overrun(address, bytes, store);
}

}  // namespace

void BeginLaunch(std::vector<Region> regions, int dynamic_shared_bytes, Journal* journal) {
  launch = {std::move(regions), {}, journal, 0};
  AddSharedArray(nullptr, "dynamic shared memory", dynamic_shared_bytes, 0);
}

void PoisonSharedMemory() {
  for (const SharedArray& array : launch.shared) std::ranges::fill(array.region.bytes, kPoison);
}

void ForgetSharedAccesses() { ++launch.interval; }

void* StaticShared(const void* site, const char* name, unsigned long bytes, unsigned alignment) {
  for (const SharedArray& array : launch.shared) {
    if (array.site == site) return array.region.bytes.data();
  }
  if (launch.shared.size() == kSharedSlots) Fault("too many shared arrays for the emulator");
  // The offset leaves it no better aligned than it asks to be.
  return AddSharedArray(site, Str("the shared array ", name), bytes, alignment);
}

void CheckLoad(const char* address, unsigned long bytes) { Check(address, bytes, false); }

void CheckStore(char* address, unsigned long bytes) {
  if (!Check(address, bytes, true) || launch.journal == nullptr) return;
  for (char& byte : std::span(address, bytes)) launch.journal->stores.push_back({&byte, byte});
}

unsigned long long CompareAndSwap(unsigned long long* word, unsigned long long expected,
                                  unsigned long long desired) {
  if (reinterpret_cast<uintptr_t>(word) % sizeof *word != 0) Fault("misaligned atomic access");
  CheckStore(reinterpret_cast<char*>(word), sizeof *word);
  if (launch.journal != nullptr) launch.journal->has_atomics = true;
  const unsigned long long found = *word;
  if (found == expected) *word = desired;
  return found;
}

}  // namespace emulator
