// Other libraries' device memory that queued work still uses. A call returns before its kernels
// have run, and a producer may hand memory out again as soon as its capsule is dropped.
#pragma once

#include <pybind11/pybind11.h>

#include <vector>

#include "cinn/runtime/cuda/stream.h"

namespace cinn::python {

/// Keeps `owners` at least until the work that `stream` has been given is done.
void KeepLoans(std::vector<pybind11::object> owners, int device, runtime::Stream stream);

/// Drops owners whose work is done. It never waits, and to be cheap stops at one still in use.
void ReturnLoans();

/// The same without stopping, and also for graphs that are gone. It is for a caller that waits for
/// the GPU anyway.
void ReturnAllDoneLoans();

}  // namespace cinn::python
