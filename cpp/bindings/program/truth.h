// Python's `if` and `==` on what only a call knows. They run while a program is built, so no answer
// can be right. cinn's own modules are exempt, since they ask about formulas and handles.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::python {

/// Throws if it depends on a run-time symbol. An input's symbol stands for a string, which is true,
/// so that only warns.
bool TruthOf(const Dim& size);
/// Throws for one bool, and warns for one number. Any other is true, as in `if bias:`.
bool TruthOf(const graph::Variable& variable);
/// Whether the formulas are the same. Throws if run-time symbols may make different ones equal.
bool AreEqual(const Dim& a, const Dim& b);

}  // namespace cinn::python
