#include "cinn/backend/slots.h"

#include <algorithm>
#include <numeric>

#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"
#include "cinn/runtime/buffer_pool.h"

namespace cinn::backend {

// Whole slots rather than byte ranges, since symbolic sizes can be compared but not packed.
Layout LayOut(const std::vector<Lifetime>& buffers) {
  struct Slot {
    Dim bytes;
    int busy_until;
  };
  std::vector<size_t> by_start(buffers.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](size_t i) { return buffers[i].first; });

  std::vector<Slot> slots;
  std::vector<size_t> slot_of(buffers.size());
  for (const size_t i : by_start) {
    const Lifetime& buffer = buffers[i];
    const auto waste = [&](const Slot& slot) {
      return std::abs(Estimate(slot.bytes) - Estimate(buffer.bytes));
    };
    size_t best = slots.size();
    for (size_t s = 0; s < slots.size(); ++s) {
      if (slots[s].busy_until >= buffer.first) continue;
      const bool comparable = ProvablyAtMost(buffer.bytes, slots[s].bytes) ||
                              ProvablyAtMost(slots[s].bytes, buffer.bytes);
      if (comparable && (best == slots.size() || waste(slots[s]) < waste(slots[best]))) best = s;
    }
    if (best == slots.size()) slots.push_back({buffer.bytes, 0});
    slots[best] = {ir::Max(slots[best].bytes, buffer.bytes), buffer.last};
    slot_of[i] = best;
  }

  Layout layout;
  std::vector<Dim> starts;
  for (const Slot& slot : slots) {
    starts.push_back(layout.bytes);
    layout.bytes += ir::CeilDiv(slot.bytes, runtime::kBufferAlignment) * runtime::kBufferAlignment;
  }
  for (const size_t slot : slot_of) layout.offsets.push_back(starts[slot]);
  return layout;
}

}  // namespace cinn::backend
