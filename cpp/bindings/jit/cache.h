// The specializations of one jitted function. The interpreter's lock guards them.
#pragma once

#include <memory>
#include <vector>

#include "bindings/jit/specialization.h"

namespace cinn::python::jit {

/// Comparing or dropping a static value can run any Python code, and so any of these methods.
class Cache {
 public:
  /// The newest that fits, or null.
  std::shared_ptr<const Specialization> Find(Arguments& arguments);
  /// It stays until it is obsolete, or the least recently used of too many.
  std::shared_ptr<const Specialization> Add(const Arguments& arguments, Specialization added);

  /// For the garbage collector, as `tp_traverse` and `tp_clear`.
  int Traverse(visitproc visit, void* arg) const;
  void Clear();

 private:
  struct Entry {
    Tree key;
    Specialization specialization;
    uint64_t last_use;
  };
  struct Slot {
    size_t hash;
    std::shared_ptr<Entry> entry;
  };

  template <class Condition>
  void DropIf(Condition condition);

  std::vector<Slot> slots_;
  uint64_t clock_ = 0;
};

}  // namespace cinn::python::jit
