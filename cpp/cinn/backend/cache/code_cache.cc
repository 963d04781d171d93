#include "cinn/backend/cache/code_cache.h"

#include <algorithm>
#include <set>

#include "cinn/backend/cache/build_id.h"
#include "cinn/backend/cache/disk_cache.h"
#include "cinn/common/global_lock.h"
#include "cinn/common/text.h"
#include "cinn/common/weak_table.h"

namespace cinn::backend {
namespace {

struct Slot {
  const std::string key;  // The recipe's input.
  std::mutex filling;
  // None of these changes once there is code.
  std::string builds;  // Those that made the artifacts. Empty if they cannot be told from others.
  Artifacts artifacts;
  std::shared_ptr<const void> code;
};

using Slots = WeakTable<Slot, GlobalLock::kCodeCache>;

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
  const std::shared_ptr<Slot> slot = Slots::At(recipe.input);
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
  std::vector<std::shared_ptr<Slot>> slots;
  for (const std::weak_ptr<Slot>& slot : Slots::All()) {
    if (wanted.contains(slot)) slots.emplace_back(slot);
  }
  std::ranges::sort(slots, {}, &Slot::key);
  std::vector<std::string> exported;
  for (const std::shared_ptr<Slot>& slot : slots) {
    Artifacts all = slot->artifacts;
    all.insert(all.end(), {slot->key, slot->builds});
    exported.push_back(EncodeEntry("", all));
  }
  return exported;
}

std::shared_ptr<const void> ImportCode(const std::vector<std::string>& exported) {
  const auto slots = std::make_shared<std::vector<std::shared_ptr<Slot>>>();
  for (const std::string& entry : exported) {
    const std::optional<Artifacts> all = DecodeEntry("", entry);
    if (!all || all->size() < 2) continue;
    Slot& slot = *slots->emplace_back(Slots::At(all->end()[-2]));
    const auto no_fork = DelayFork();
    const std::scoped_lock lock(slot.filling);
    if (slot.code != nullptr) continue;
    slot.artifacts = Artifacts(all->begin(), all->end() - 2);
    slot.builds = all->back();
  }
  return slots;
}

}  // namespace cinn::backend
