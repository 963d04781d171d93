// Arguments that share memory. A trace takes them to be apart, which matters once one is changed.
#pragma once

#include "bindings/jit/specialization.h"

namespace cinn::python::jit {

/// Marks, with `same_as`, the inputs that are the very view that `specialization` changes, and says
/// whether it found new ones. Any other overlap with a changed input throws.
bool JoinIdenticalViews(const Specialization& specialization, Arguments& arguments);

/// Whether some byte is in two of the array's elements. It reads none of them.
bool OverlapsItself(const py::array& array);

}  // namespace cinn::python::jit
