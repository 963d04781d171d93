// Finds the symbol that sets the length of a kernel's rows, and gives it a value.
#pragma once

#include <optional>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

struct SymbolicRows {
  Expr symbol;
  Dim count;
};

/// Those of the largest accesses, one for each symbol. An access has none if its innermost axis has
/// a fixed length, or joins the axes around it into one run.
std::vector<SymbolicRows> SymbolicRowsOf(Kernel kernel);

/// Nothing if an axis would be left empty.
std::optional<Kernel> Specialized(Kernel kernel, const Expr& symbol, int64_t value);

}  // namespace cinn::kernel
