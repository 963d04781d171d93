// The arguments of one call of a jitted function, split into static and run-time values.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "bindings/arrays/arrays.h"
#include "bindings/jit/tree.h"

namespace cinn::python::jit {

void InitArguments();

enum class Role : uint8_t {
  kPlain,
  kStatic,   // Numbers are static.
  kChanged,  // The function changes a list or a dict in it, so those are read like other objects.
};

struct Parameters {
  std::vector<Role> roles;  // For each named parameter.
  size_t positional_count;  // The first so many can be given by position.
  py::dict positions;       // By keyword.
  Role var_positional;
  Role var_keyword;
  bool runs_plainly;  // Whether the function can be called in the place of its compiled code.
};

using Bits = std::array<int64_t, 2>;

/// Those of a float, a complex number or a NumPy scalar. Nothing for any other object.
std::optional<Bits> BitsOf(py::handle object);

/// A run-time value.
struct Input {
  py::object array;  // What the executable is given.
  /// Its dtype, shape and strides. On a GPU, the elements of this must never be touched.
  ArrayArgument layout;
  int device;
  size_t same_as;  // The position of the input that is traced for it. At first, its own.
  std::vector<int64_t> strides;  // If a kernel could read it where it lies, and it needs them.

  std::span<const int64_t> shape() const {
    return {layout.array().shape(), static_cast<size_t>(layout.array().ndim())};
  }
  bool is_contiguous() const { return (layout.array().flags() & py::array::c_style) != 0; }
};

/// Keywords are put in the order of the parameters, so all spellings of a call give one tree. A
/// call that does not fit the parameters gives a tree of its own, and fails when that is traced.
struct Arguments {
  Arguments() = default;
  Arguments(py::handle function, const Parameters& parameters, PyObject* args, PyObject* keywords);

  /// Adds an array or a number. Gives its `InputKind`: one number for its tag, dtype and rank.
  int64_t AddInput(py::handle object);
  /// Drops the objects and inputs that reads have added.
  void ForgetReads();

  bool on_gpu() const;

  Tree tree;
  std::vector<Input> inputs;
  /// The function, then each leaf of the tree that is an input or a `kObject`, then those of reads.
  std::vector<py::object> objects;
  size_t given_inputs = 0;
  size_t given_objects = 0;
  size_t hash = 0;  // Of the tree.
  /// The caller wants an Executable, which takes and gives contiguous arrays and no aliases.
  bool wants_executable = false;
};

}  // namespace cinn::python::jit
