#include "cinn/runtime/packed_func.h"

#include <array>
#include <map>

#include "cinn/common/global_lock.h"

namespace cinn::runtime {
namespace {

// Never destroyed: at exit, the interpreter that owns a Python function is gone.
std::map<std::string, PackedFunc>& Functions() {
  static auto* const kFunctions = new std::map<std::string, PackedFunc>;
  return *kFunctions;
}

}  // namespace

std::string_view CINNValue::TypeName() const {
  static constexpr std::array kNames = {"nothing",  "a bool",  "an int",   "a float",
                                        "a string", "an Expr", "a tensor", "a list"};
  return kNames[content_.index()];
}

CINNValue PackedFunc::Call(Args args) const {
  if (body_ == nullptr) throw ValueError("this PackedFunc has no body");
  return (*body_)(args);
}

// Register and Remove free the old function after they unlock, since that may run user code.

void Registry::Register(const std::string& name, PackedFunc function, bool override) {
  const auto lock = Lock(GlobalLock::kRegistry);
  if (!override && Functions().contains(name)) {
    throw ValueError("a function named ", Quote(name),
                     " is already registered; pass override=True to replace it");
  }
  std::swap(Functions()[name], function);
}

bool Registry::Remove(const std::string& name) {
  const auto removed = [&] {
    const auto lock = Lock(GlobalLock::kRegistry);
    return Functions().extract(name);
  }();
  return !removed.empty();
}

std::optional<PackedFunc> Registry::Get(const std::string& name) {
  const auto lock = Lock(GlobalLock::kRegistry);
  const auto found = Functions().find(name);
  if (found == Functions().end()) return {};
  return found->second;
}

std::vector<std::string> Registry::ListNames() {
  const auto lock = Lock(GlobalLock::kRegistry);
  std::vector<std::string> names;
  for (const auto& [name, function] : Functions()) names.push_back(name);
  return names;
}

}  // namespace cinn::runtime
