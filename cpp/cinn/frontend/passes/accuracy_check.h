// A run-time check of fusion, for finding faults.
#pragma once

#include "cinn/fusion/graph.h"

namespace cinn::frontend {

/// Runs the ops of each fused group again, one to a kernel, and fails the call where the results
/// differ by more than reordering a sum would explain.
void CheckAccuracy(fusion::Graph& graph);

}  // namespace cinn::frontend
