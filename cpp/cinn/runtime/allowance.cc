#include "cinn/runtime/allowance.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <thread>

#include "cinn/common/error.h"
#include "cinn/runtime/buffer_pool.h"

namespace cinn::runtime {
namespace {

namespace fs = std::filesystem;

/// The first two numbers of a file. Where one is missing or is "max", it is 0.
std::pair<int64_t, int64_t> NumbersIn(const fs::path& path) {
  std::pair<int64_t, int64_t> numbers;
  std::ifstream(path) >> numbers.first >> numbers.second;
  return numbers;
}

void Tighten(std::optional<int64_t>& limit, int64_t value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

void ReadGroup(const fs::path& group, GroupLimits& limits) {
  const std::pair old_style(NumbersIn(group / "cpu.cfs_quota_us").first,
                            NumbersIn(group / "cpu.cfs_period_us").first);
  for (const auto& [quota, period] : {NumbersIn(group / "cpu.max"), old_style}) {
    if (quota > 0 && period > 0) Tighten(limits.cores, (quota - 1) / period + 1);
  }
  for (const char* name : {"memory.max", "memory.limit_in_bytes"})
    Tighten(limits.bytes, NumbersIn(group / name).first);
}

std::atomic<int64_t> promised_bytes = 0;

bool CanMap(int64_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

}  // namespace

// Each line is "number:controllers:path". In a container, only the end of that path may be mounted,
// and then the mount itself is the group.
GroupLimits GroupLimits::Read(const fs::path& root) {
  GroupLimits limits;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && !controllers.starts_with("cpu") && controllers != "memory")
      continue;
    fs::path group = root / "sys/fs/cgroup" / controllers;
    ReadGroup(group, limits);
    for (const fs::path& name : fs::path(path).relative_path()) ReadGroup(group /= name, limits);
  }
  return limits;
}

int64_t AllowedCores() {
  std::optional<int64_t> cores = GroupLimits::Read().cores;
  cpu_set_t affinity;
  Tighten(cores, sched_getaffinity(0, sizeof(affinity), &affinity) == 0
                     ? CPU_COUNT(&affinity)
                     : static_cast<int>(std::thread::hardware_concurrency()));
  // It may be a list, whose first number is for the outermost level. OpenMP ignores nonsense too.
  if (const char* setting = std::getenv("OMP_NUM_THREADS"))
    Tighten(cores, std::strtoll(setting, nullptr, 10));
  return cores.value_or(1);
}

// malloc maps 128 MiB to give a thread its own heap. Short of that, it tries again at each call,
// and for a moment holds the room that another thread was promised.
int ThreadsWithRoom(int wanted) {
  constexpr int64_t kBytesForEach = 256 << 20;
  while (wanted > 1 && !CanMap(wanted * kBytesForEach)) wanted /= 2;
  return std::max(wanted, 1);
}

void AllocateThreadLocals() {
  [[maybe_unused]] thread_local volatile int ours;
  ours = std::uncaught_exceptions();
}

SpareMemory::SpareMemory(int64_t bytes) : bytes_(bytes) {
  const int64_t total = promised_bytes += bytes;
  if (CanMap(total)) return;
  ReleaseIdleMemory();
  if (CanMap(total)) return;
  promised_bytes -= bytes;
  throw Error(ErrorKind::kMemory, Str("cannot set aside ", total, " bytes for compiling"));
}

SpareMemory::~SpareMemory() { promised_bytes -= bytes_; }

}  // namespace cinn::runtime
