// The arguments or the result of a jitted function as a flat list: each container, then its items.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bindings/convert.h"

namespace cinn::python::jit {

/// The comments say what a node's `detail` and `object` are.
enum class Tag : uint8_t {
  // Each argument starts with one of these.
  kParameter,  // Its position, or -1 in *args. Its keyword, if it came with one.
  kKeyword,    // 0. Its keyword, for **kwargs.

  kTuple,  // The length. The class, which may be a named tuple.
  kList,   // The length.
  kDict,   // The length. The class, which may be OrderedDict. Keys and values follow in turn.

  // Run-time values. In arguments, the detail stands for the dtype and the rank.
  kArray,   // In a result, the object may be the axes by which to transpose it.
  kScalar,  // NumPy's.
  kNumber,  // Python's.

  kThen,  // A count. So many nodes follow that are built and dropped, and then the result.
  kKeep,  // The node that follows becomes the next base.
  kCall,  // The number of arguments, which follow. The function.
  // Results that are a base, or a view of one. The detail is its position among the bases, which
  // are the inputs and then what has been kept.
  kBase,
  /// Whether it may be written, whether the base counts as flat, its rank, and its dtype or None
  /// for the base's. An output has its lengths, then its start, then the step of each of its axes.
  /// The start and each step have a number for each axis of the base.
  kView,

  // Static values.
  kValue,  // The hash. The value.
  kBits,   // The bits of a number, since 0.0 equals -0.0 and NaN equals nothing. The number.

  /// In arguments, the address of its class, and the class. Reads check the rest.
  /// In a result, its position among the objects of the call.
  kObject,

  kRefused,  // 0. A pair of the value and the reason.
};

struct Node {
  Tag tag;
  int64_t detail = 0;
  py::object object;  // May be null.
};

using Tree = std::vector<Node>;

size_t HashOf(const Tree& tree);
/// Whether one trace serves both, sizes aside. It may run any Python code.
bool AreAlike(const Tree& first, const Tree& second);

/// A list of (tag, detail, object).
py::list TreeToPython(const Tree& tree);
Tree TreeFromPython(py::handle nodes);

}  // namespace cinn::python::jit
