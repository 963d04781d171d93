#include "bindings/jit/cache.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cinn::python::jit {
namespace {

/// Enough for a frozen method of every layer of a large model, and few enough to search in order.
constexpr size_t kMaxEntries = 1024;

}  // namespace

std::shared_ptr<const Specialization> Cache::Find(Arguments& arguments) {
  // The slots can change meanwhile.
  for (size_t i = slots_.size(); i-- > 0;) {
    if (i >= slots_.size() || slots_[i].hash != arguments.hash) continue;
    const std::shared_ptr<Entry> entry = slots_[i].entry;
    if (!AreAlike(entry->key, arguments.tree) || !entry->specialization.Fits(arguments)) continue;
    entry->last_use = ++clock_;
    return {entry, &entry->specialization};
  }
  return nullptr;
}

std::shared_ptr<const Specialization> Cache::Add(const Arguments& arguments, Specialization added) {
  DropIf([](const Entry& other) { return other.specialization.IsObsolete(); });
  const auto entry = std::make_shared<Entry>(Entry{arguments.tree, std::move(added), ++clock_});
  slots_.push_back({arguments.hash, entry});
  if (slots_.size() > kMaxEntries) {
    const auto last_use = [](const Slot& slot) { return slot.entry->last_use; };
    const Entry* oldest = std::ranges::min_element(slots_, {}, last_use)->entry.get();
    DropIf([&](const Entry& other) { return &other == oldest; });
  }
  return {entry, &entry->specialization};
}

template <class Condition>
void Cache::DropIf(Condition condition) {
  const auto stays = [&](const Slot& slot) { return !condition(*slot.entry); };
  const auto first = std::stable_partition(slots_.begin(), slots_.end(), stays);
  // They are freed last, when the slots are in order again.
  const std::vector<Slot> dropped(std::move_iterator{first}, std::move_iterator{slots_.end()});
  slots_.erase(first, slots_.end());
}

int Cache::Traverse(visitproc visit, void* arg) const {
  for (const Slot& slot : slots_) {
    for (const Node& node : slot.entry->key) Py_VISIT(node.object.ptr());
    if (const int stop = slot.entry->specialization.Traverse(visit, arg)) return stop;
  }
  return 0;
}

void Cache::Clear() {
  DropIf([](const Entry&) { return true; });
}

}  // namespace cinn::python::jit
