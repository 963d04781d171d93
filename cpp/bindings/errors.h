// C++ exceptions as Python ones.
#pragma once

#include <exception>

namespace cinn::python {

/// Makes every bound function raise through SetPythonError.
void InitErrors();

/// An exception that came from Python is restored as it was. Any other becomes a `cinn.Error`.
void SetPythonError(const std::exception_ptr& exception);

}  // namespace cinn::python
