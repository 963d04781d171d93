#include "cinn/common/shared_text.h"

#include "cinn/common/weak_table.h"

namespace cinn {
namespace {

struct Text {
  const std::string key;
};

}  // namespace

SharedText::SharedText(std::string text) {
  text.shrink_to_fit();
  const auto entry = WeakTable<Text, GlobalLock::kSharedTexts>::At(std::move(text));
  text_ = {entry, &entry->key};
}

}  // namespace cinn
