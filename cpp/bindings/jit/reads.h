// What a traced function has read from outside, as steps that each call repeats and checks.
#pragma once

#include <vector>

#include "bindings/jit/arguments.h"

namespace cinn::python::jit {

/// How a read gets its object from an earlier one, its parent.
enum class Fetch : uint8_t {
  kConstant,   // It is the key.
  kParent,     // It is the parent itself.
  kAttribute,  // As `getattr`.
  kField,      // As `object.__getattribute__`, so that no `__getattr__` runs.
  kMember,     // What the parent, a class, has under that name. No descriptor is bound.
  kItem,
  kApply,  // The key is a function of the parent.
};

/// What must hold of the object that a read gets.
enum class Check : uint8_t {
  kAbsent,
  kPresent,
  kClass,     // Its class is `expected`.
  kIdentity,  // It is `expected`.
  kReferent,  // It is what the weak reference `expected` leads to.
  kValue,     // It has the class and the value of `expected`, and the bits if it is a number.
  kSameAs,    // It is the object at the position `detail`.
  kOtherThan,
  kInput,  // It is the program's next input, and `detail` is its `InputKind`.
};

class Reads {
 public:
  /// `reads` is a list of `cinn._jit.outside.reads.Read`.
  explicit Reads(py::handle reads);

  /// Whether all checks hold. Each read adds its object to `arguments`, and maybe an input.
  bool Repeat(Arguments& arguments) const;
  /// Whether an object that it refers to weakly is gone, so that no call can pass the checks.
  bool AreObsolete() const;
  /// For the garbage collector, as `tp_traverse`.
  int Traverse(visitproc visit, void* arg) const;

  /// Null if there is no such attribute or item.
  static py::object Get(Fetch fetch, py::handle parent, py::handle key);

 private:
  struct Read {
    size_t parent;
    Fetch fetch;
    py::object key;
    Check check;
    int64_t detail;
    py::object expected;
  };

  static bool Holds(const Read& read, py::handle object, Arguments& arguments);

  std::vector<Read> reads_;
};

}  // namespace cinn::python::jit
