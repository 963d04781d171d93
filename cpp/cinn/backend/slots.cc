#include "cinn/backend/slots.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"
#include "cinn/runtime/buffer_pool.h"

namespace cinn::backend {
namespace {

/// Numbers the distinct sizes. A long plan has few, so each proof about two of them is made once.
class Sizes {
 public:
  size_t NumberOf(const Dim& size) {
    const auto [entry, is_new] = numbers_.try_emplace(size.expr(), sizes_.size());
    if (is_new) sizes_.emplace_back(size, Estimate(size));
    return entry->second;
  }

  const Dim& operator[](size_t number) const { return sizes_[number].first; }
  double Distance(size_t a, size_t b) const {
    return std::abs(sizes_[a].second - sizes_[b].second);
  }

  /// None if either may be.
  std::optional<size_t> Larger(size_t a, size_t b) {
    const Dim& first = (*this)[a];
    const Dim& second = (*this)[b];
    if (first.is_constant() && second.is_constant())
      return first.constant() < second.constant() ? b : a;
    const auto [entry, is_new] = larger_.try_emplace({a, b});
    if (is_new && ProvablyAtMost(second, first)) {
      entry->second = a;
    } else if (is_new && ProvablyAtMost(first, second)) {
      entry->second = b;
    }
    return entry->second;
  }

 private:
  std::vector<std::pair<Dim, double>> sizes_;  // Each with its estimate.
  std::unordered_map<ir::Expr, size_t> numbers_;
  std::map<std::pair<size_t, size_t>, std::optional<size_t>> larger_;
};

}  // namespace

// Whole slots rather than byte ranges, since symbolic sizes can be compared but not packed.
Layout LayOut(const std::vector<Lifetime>& buffers) {
  struct Slot {
    size_t size;
    int busy_until;
    int users = 0;
  };
  std::vector<size_t> by_start(buffers.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](size_t i) { return buffers[i].first; });

  Sizes sizes;
  std::vector<Slot> slots;
  std::vector<size_t> slot_of(buffers.size());
  for (const size_t i : by_start) {
    const Lifetime& buffer = buffers[i];
    const size_t size = sizes.NumberOf(buffer.bytes);
    const auto waste = [&](const Slot& slot) { return sizes.Distance(slot.size, size); };
    size_t best = slots.size();
    for (size_t s = 0; s < slots.size(); ++s) {
      if (slots[s].busy_until < buffer.first && sizes.Larger(slots[s].size, size) &&
          (best == slots.size() || waste(slots[s]) < waste(slots[best])))
        best = s;
    }
    if (best == slots.size()) slots.push_back({size, 0});
    Slot& slot = slots[best];
    slot = {sizes.Larger(slot.size, size).value_or(size), buffer.last, slot.users + 1};
    slot_of[i] = best;
  }

  Layout layout;
  // Each call evaluates each buffer's offset, and a symbolic size adds terms to all later ones.
  std::vector<size_t> order(slots.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t s) {
    return sizes[slots[s].size].is_constant() ? std::ssize(buffers) : slots[s].users;
  });
  std::vector<Dim> starts(slots.size());
  for (const size_t s : order) {
    starts[s] = layout.bytes;
    layout.bytes +=
        ir::CeilDiv(sizes[slots[s].size], runtime::kBufferAlignment) * runtime::kBufferAlignment;
  }
  for (const size_t slot : slot_of) layout.offsets.push_back(starts[slot]);
  return layout;
}

}  // namespace cinn::backend
