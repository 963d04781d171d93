#include "cinn/runtime/cuda/late_failure.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/queue.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::runtime::cuda {
namespace {

/// Null until a call needs them. They are never freed, since a caller's graph may refer to them.
/// GlobalLock::kDevices guards the pointer.
int64_t*& WordsOf(const Device& device) {
  static auto* const kWords = new std::map<int, int64_t*>;
  return (*kWords)[device.ordinal()];
}

int64_t* FindWords(const Device& device) {
  const auto lock = Lock(GlobalLock::kDevices);
  return WordsOf(device);
}

}  // namespace

Address LateFailureWords(Device& device) {
  const auto lock = Lock(GlobalLock::kDevices);
  int64_t*& words = WordsOf(device);
  if (words == nullptr) {
    const OutsideCapture outside;
    void* memory = nullptr;
    Check(TheDriver().MemHostAlloc(&memory, 2 * sizeof(int64_t), kMappedToDevice),
          "allocate memory on the host");
    words = static_cast<int64_t*>(memory);
    std::fill_n(words, 2, 0);
  }
  return AddressOf(words);  // With unified addressing, the device uses the host's address.
}

void RaiseLateFailure(Device& device) {
  int64_t* words = FindWords(device);
  if (words == nullptr || std::atomic_ref(words[0]).load() == 0) return;
  WaitForMarks(device);  // The kernel may not have written the second word yet.
  const int64_t index = std::atomic_ref(words[1]).load();
  const int64_t word = std::atomic_ref(words[0]).exchange(0);
  if (word == 0) return;  // Another thread reports it.
  const Error error = BadIndex(index, word - 1);
  throw Error(error.kind(),
              Str("in an earlier call on GPU ", device.ordinal(), ", ", error.what(),
                  "; the results of that call, and what was computed from them, are wrong"));
}

void AwaitLateFailures() {
  for (Device* device : Device::InUse()) {
    if (FindWords(*device) == nullptr) continue;
    const ContextScope scope(*device);
    WaitForMarks(*device);
    RaiseLateFailure(*device);
  }
}

}  // namespace cinn::runtime::cuda
