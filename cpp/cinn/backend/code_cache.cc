#include "cinn/backend/code_cache.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cinn/backend/build_id.h"
#include "cinn/backend/disk_cache.h"
#include "cinn/common/global_lock.h"
#include "cinn/common/text.h"

namespace cinn::backend {
namespace {

struct Slot;
using Slots = std::unordered_map<std::string_view, std::pair<const Slot*, std::weak_ptr<Slot>>>;

/// By input. Never destroyed, so code can be unloaded at any time, even while the process exits.
Slots& LiveSlots() {
  static auto* slots = new Slots;
  return *slots;
}

struct Slot {
  std::string input;
  std::mutex filling;
  // None of these changes once there is code.
  std::string builds;  // Those that made the artifacts. Empty if they cannot be told from others.
  Artifacts artifacts;
  std::shared_ptr<const void> code;

  ~Slot() {
    const auto lock = Lock(GlobalLock::kCodeCache);
    const auto entry = LiveSlots().find(input);
    if (entry != LiveSlots().end() && entry->second.first == this) LiveSlots().erase(entry);
  }
};

std::shared_ptr<Slot> SlotFor(const std::string& input) {
  const auto fresh = std::make_shared<Slot>(input);  // Its destructor takes the lock.
  const auto lock = Lock(GlobalLock::kCodeCache);
  if (const auto entry = LiveSlots().find(input); entry != LiveSlots().end()) {
    if (std::shared_ptr<Slot> live = entry->second.second.lock()) return live;
    LiveSlots().erase(entry);
  }
  LiveSlots().emplace(fresh->input, std::pair(fresh.get(), fresh));
  return fresh;
}

/// Version numbers would not do for a key: they stay the same while a compiler is developed.
std::string BuildsFor(const Recipe& recipe) {
  const std::string ours = BuildIdOf(reinterpret_cast<const void*>(FindOrCompile));
  const std::string librarys = BuildIdOf(recipe.library);
  return ours.empty() || librarys.empty() ? "" : ours + librarys;
}

Artifacts ReadOrCompile(const Recipe& recipe, const std::string& builds) {
  const std::optional<DiskCache> disk = DiskCache::Chosen();
  if (!disk || builds.empty()) return recipe.compile();
  const std::string key = builds + recipe.input;
  if (std::optional<Artifacts> stored = disk->Read(key)) return *std::move(stored);
  Artifacts compiled = recipe.compile();
  disk->Write(key, compiled);
  return compiled;
}

}  // namespace

std::shared_ptr<const void> FindOrCompile(const Recipe& recipe) {
  const std::shared_ptr<Slot> slot = SlotFor(recipe.input);
  const auto no_fork = DelayFork();
  const std::scoped_lock lock(slot->filling);
  if (slot->code == nullptr) {
    std::string builds = BuildsFor(recipe);
    if (builds.empty() || builds != slot->builds) slot->artifacts = ReadOrCompile(recipe, builds);
    slot->builds = std::move(builds);
    slot->code = recipe.load(slot->artifacts);
  }
  return {slot, slot->code.get()};
}

// An entry is one of the disk cache, with no key. Its last artifacts are the input and the builds.
std::vector<std::string> ExportCode(std::span<const std::shared_ptr<const void>> code) {
  const std::set<std::shared_ptr<const void>, std::owner_less<>> wanted(code.begin(), code.end());
  std::vector<const Slot*> slots;
  {
    const auto lock = Lock(GlobalLock::kCodeCache);
    for (const auto& [input, slot] : LiveSlots()) {
      if (wanted.contains(slot.second)) slots.push_back(slot.first);
    }
  }
  std::ranges::sort(slots, {}, &Slot::input);
  std::vector<std::string> exported;
  for (const Slot* slot : slots) {
    Artifacts all = slot->artifacts;
    all.insert(all.end(), {slot->input, slot->builds});
    exported.push_back(EncodeEntry("", all));
  }
  return exported;
}

std::shared_ptr<const void> ImportCode(const std::vector<std::string>& exported) {
  const auto slots = std::make_shared<std::vector<std::shared_ptr<Slot>>>();
  for (const std::string& entry : exported) {
    const std::optional<Artifacts> all = DecodeEntry("", entry);
    if (!all || all->size() < 2) continue;
    Slot& slot = *slots->emplace_back(SlotFor(all->end()[-2]));
    const auto no_fork = DelayFork();
    const std::scoped_lock lock(slot.filling);
    if (slot.code != nullptr) continue;
    slot.artifacts = Artifacts(all->begin(), all->end() - 2);
    slot.builds = all->back();
  }
  return slots;
}

}  // namespace cinn::backend
