// The gradient of a region is built with the forward region's symbols, and then gets its own.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::pass {

/// `region` with a new symbol for each that its ops define.
graph::Program WithOwnSymbols(graph::Builder& b, const graph::Program& region);
/// The same, where the symbol `counter`, which nothing defines here, is to have the value `value`.
graph::Program WithCounter(graph::Builder& b, const graph::Program& region, const ir::Expr& counter,
                           const Dim& value);

}  // namespace cinn::pass
