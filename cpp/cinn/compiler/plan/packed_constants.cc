#include "cinn/compiler/plan/packed_constants.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "cinn/common/global_lock.h"

namespace cinn::compiler {
namespace {

struct Entry {
  std::weak_ptr<void> owner;
  void* data;
  int64_t bytes;
};

}  // namespace

// Different weights differ in their first bytes, so comparing costs less than hashing would.
Tensor ShareWithEqual(const Tensor& packed) {
  static auto* const kEntries = new std::vector<Entry>;
  const auto lock = Lock(GlobalLock::kPackedConstants);
  std::erase_if(*kEntries, [](const Entry& entry) { return entry.owner.expired(); });
  for (const Entry& entry : *kEntries) {
    std::shared_ptr<void> owner = entry.bytes == packed.bytes() ? entry.owner.lock() : nullptr;
    if (owner != nullptr && std::memcmp(entry.data, packed.data(), entry.bytes) == 0)
      return {packed.type(), packed.shape(), entry.data, std::move(owner)};
  }
  kEntries->push_back({packed.owner(), packed.data(), packed.bytes()});
  return packed;
}

}  // namespace cinn::compiler
