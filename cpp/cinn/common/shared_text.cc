#include "cinn/common/shared_text.h"

#include <string_view>
#include <unordered_map>

#include "cinn/common/global_lock.h"

namespace cinn {
namespace {

using Texts = std::unordered_map<std::string_view, std::weak_ptr<const std::string>>;

/// Each key views its own text. Never destroyed, since texts may be dropped during exit.
Texts& LiveTexts() {
  static auto* const kTexts = new Texts;
  return *kTexts;
}

void Forget(const std::string* text) {
  const std::unique_ptr<const std::string> owned(text);
  const auto lock = Lock(GlobalLock::kSharedTexts);
  const auto entry = LiveTexts().find(*text);
  if (entry != LiveTexts().end() && entry->first.data() == text->data()) LiveTexts().erase(entry);
}

}  // namespace

SharedText::SharedText(std::string text) {
  text.shrink_to_fit();
  // Made first, so that it is dropped after the lock is released.
  const std::shared_ptr<const std::string> fresh(new std::string(std::move(text)), Forget);
  const auto lock = Lock(GlobalLock::kSharedTexts);
  if (const auto entry = LiveTexts().find(*fresh); entry != LiveTexts().end()) {
    text_ = entry->second.lock();
    if (text_ != nullptr) return;
    LiveTexts().erase(entry);
  }
  LiveTexts().emplace(*fresh, fresh);
  text_ = fresh;
}

}  // namespace cinn
