// Process-wide values that are found by a text, and live for as long as they are in use.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cinn/common/global_lock.h"

namespace cinn {

/// `Entry` is an aggregate whose first member is `const std::string key`.
template <class Entry, GlobalLock kLock>
class WeakTable {
 public:
  /// The entry that is in use under `key`, or else a new one.
  static std::shared_ptr<Entry> At(std::string key) {
    // Made first, so that it is dropped after the lock is released.
    const std::shared_ptr<Entry> fresh(new Entry{std::move(key)}, Forget);
    const auto lock = Lock(kLock);
    if (const auto found = Entries().find(fresh->key); found != Entries().end()) {
      if (std::shared_ptr<Entry> live = found->second.lock()) return live;
      Entries().erase(found);
    }
    Entries().emplace(fresh->key, fresh);
    return fresh;
  }

  static std::vector<std::weak_ptr<Entry>> All() {
    std::vector<std::weak_ptr<Entry>> all;
    const auto lock = Lock(kLock);
    all.reserve(Entries().size());
    for (const auto& [key, entry] : Entries()) all.push_back(entry);
    return all;
  }

 private:
  /// Each key views its own entry. Never destroyed, since entries may be dropped during exit.
  static auto& Entries() {
    static auto* entries = new std::unordered_map<std::string_view, std::weak_ptr<Entry>>;
    return *entries;
  }

  static void Forget(Entry* entry) {
    const std::unique_ptr<Entry> owned(entry);
    const auto lock = Lock(kLock);
    const auto found = Entries().find(entry->key);
    if (found != Entries().end() && found->first.data() == entry->key.data())
      Entries().erase(found);
  }
};

}  // namespace cinn
