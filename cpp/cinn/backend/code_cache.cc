#include "cinn/backend/code_cache.h"

#include <unordered_map>

#include "cinn/backend/build_id.h"
#include "cinn/backend/disk_cache.h"
#include "cinn/common/global_lock.h"
#include "cinn/common/text.h"

namespace cinn::backend {
namespace {

struct Slot;
using Slots = std::unordered_map<std::string, std::weak_ptr<Slot>>;

/// Never destroyed, so code can be unloaded at any time, even while the process exits.
Slots& LiveSlots() {
  static auto* slots = new Slots;
  return *slots;
}

struct Slot {
  std::string input;
  std::mutex filling;
  std::shared_ptr<const void> code;

  ~Slot() {
    const auto lock = Lock(GlobalLock::kCodeCache);
    const auto entry = LiveSlots().find(input);
    if (entry != LiveSlots().end() && entry->second.expired()) LiveSlots().erase(entry);
  }
};

std::shared_ptr<Slot> SlotFor(const std::string& input) {
  const auto fresh = std::make_shared<Slot>(input);  // Its destructor takes the lock.
  const auto lock = Lock(GlobalLock::kCodeCache);
  std::weak_ptr<Slot>& entry = LiveSlots()[input];
  if (std::shared_ptr<Slot> live = entry.lock()) return live;
  entry = fresh;
  return fresh;
}

/// Version numbers would not do for the key: they stay the same while a compiler is developed.
Artifacts ReadOrCompile(const Recipe& recipe) {
  const std::optional<DiskCache> disk = DiskCache::Chosen();
  if (!disk) return recipe.compile();
  const std::string our_build = BuildIdOf(reinterpret_cast<const void*>(FindOrCompile));
  const std::string library_build = BuildIdOf(recipe.library);
  if (our_build.empty() || library_build.empty()) return recipe.compile();

  const std::string key = Str(our_build, library_build, recipe.input);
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
  if (slot->code == nullptr) slot->code = recipe.load(ReadOrCompile(recipe));
  return {slot, slot->code.get()};
}

}  // namespace cinn::backend
