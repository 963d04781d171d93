// What batching asks of an op.
#pragma once

#include <functional>

#include "cinn/graph/program.h"

namespace cinn::graph {

/// How the name of a `call_packed` of one of NumPy's or SciPy's pure functions starts.
inline constexpr std::string_view kLibraryStep = "cinn.library: ";

/// Whether `test` holds for an op of `region`, at any depth.
bool AnyOp(const Program& region, const std::function<bool(const Operation&)>& test);

bool IsRequire(const Operation& op);
/// A call of a function that may have state, and so must see each example's calls in their order.
bool HasOwnEffect(const Operation& op);
/// Whether some operands or sizes may make the op itself fail, or run for ever.
bool MayFail(const Operation& op);
/// Whether a branch may run for the examples that do not take it.
bool IsHarmless(const Program& side);
/// Whether each op in its regions computes or writes only a few elements.
bool WorksOnScalars(const Operation& op);
/// Whether `loop` is a `for` of which each step writes one short row of this carried value, at a
/// place that only its counter decides.
bool IsTape(const Operation& loop, size_t carried);
/// A matrix product or a convolution, which gains most from having many examples at once.
bool IsProduct(const Operation& op);

}  // namespace cinn::graph
