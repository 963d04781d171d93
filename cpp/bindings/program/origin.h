// Where in the user's Python code an op is being built.
#pragma once

#include "cinn/graph/origin.h"

namespace cinn::python {

void InitOrigins();

/// The line of the nearest caller outside cinn and NumPy. The file is in the file system's
/// encoding.
graph::Origin CallersLine();

/// Whether the Python code that is running is cinn's or NumPy's.
bool IsCalledByLibrary();

}  // namespace cinn::python
