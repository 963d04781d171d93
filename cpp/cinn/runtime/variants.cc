#include "cinn/runtime/variants.h"

namespace cinn::runtime {

Variants::~Variants() {
  for (const auto& variant : compiled_) delete variant.load();
}

// It takes no lock, which a fork could leave held. Threads that race share one compile through the
// code cache, and the first to finish keeps its copy.
const Variant* Variants::For(int64_t value) const {
  if (value < 0 || value > kLargestValue) return nullptr;
  const Variant* variant = compiled_[value];
  if (variant == nullptr) {
    auto own = std::make_unique<const Variant>(compile_(value));
    if (compiled_[value].compare_exchange_strong(variant, own.get())) variant = own.release();
  }
  return variant->launches.empty() ? nullptr : variant;
}

}  // namespace cinn::runtime
