// Long text that many objects have in common, such as the source of a model's repeated layers.
#pragma once

#include <memory>
#include <string>

namespace cinn {

/// Immutable. Equal texts are held once, for as long as any is in use.
class SharedText {
 public:
  SharedText() : SharedText("") {}
  explicit SharedText(std::string text);

  const std::string& str() const { return *text_; }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace cinn
