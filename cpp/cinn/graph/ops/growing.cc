#include "cinn/graph/ops/growing.h"

#include <algorithm>

#include "cinn/graph/ops/families.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph::ops {

Variable WithRoom(Builder& b, const Variable& x, const Variable& needed) {
  const auto is_short = [&](const Variables& carried) {
    return b.GreaterThan(needed, b.ValueOf(carried[0].shape()[0]));
  };
  const auto grown = [&](const Variables& carried) -> Variables {
    Shape after(x.rank());
    after[0] = b.SizeOf(needed);
    return {b.Pad(carried[0], Shape(x.rank()), after)};
  };
  return b.WhileLoop(is_short, grown, {x})[0];
}

bool Grows(const Operation& op) {
  return op.op_type() == "pad" && op[kMode] == "constant" &&
         op[kBefore] == Shape(op[kBefore].size()) &&
         std::ranges::any_of(op[kAfter], HasRunTimeSymbols) &&
         std::ranges::all_of(op[kAfter], [](const Dim& more) { return ProvablyNonNegative(more); });
}

}  // namespace cinn::graph::ops
