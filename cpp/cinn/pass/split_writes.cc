// A loop keeps only values of one element in registers. So a write of a complex number as a pair
// would go through memory, where loading both parts at once waits for their separate stores.
#include <algorithm>

#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;

Variables SplitWrite(Rewriter& b, const Operation& op) {
  const Operation* concat = op.op_type() == "update" ? b.Producer(op.inputs[1], "concat") : nullptr;
  const auto is_single = [](const Variable& piece) { return ElementCount(piece.shape()) == 1; };
  if (concat == nullptr || concat->inputs.size() != 2 ||
      !std::ranges::all_of(concat->inputs, is_single))
    return {};
  const int64_t axis = NormalizeAxis((*concat)[kAxis], concat->output().rank());
  Placement placement = Placement::Of(op);
  Variable result = op.inputs[0];
  for (const int piece : {0, 1}) {
    Variables operands = {result, concat->inputs[piece]};
    if (op.inputs.size() == 3) operands.push_back(Sliced(b, op.inputs[2], axis, piece, piece + 1));
    result = b.Op("update", operands, placement.attributes());
    placement.starts[placement.axes[axis]] += placement.steps[axis];
  }
  return {result};
}

}  // namespace

Program SplitPairWrites(const Program& program, const IdSet& fetched) {
  return HasOneOf(program, {"update"}) ? Rewriter::Run(program, fetched, SplitWrite) : program;
}

}  // namespace cinn::pass
