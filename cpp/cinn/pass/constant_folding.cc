// The folds that need no kernel. compiler/const_propagate.cc has the others.
#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace graph::attr;
using graph::ops::Fill;

/// The fill that is the only operand of `op`, or null.
const Operation* FillUnder(const Rewriter& b, const Operation& op) {
  const Operation* producer = op.inputs.size() == 1 ? b.Producer(op.inputs[0]) : nullptr;
  return producer != nullptr && producer->def->is_fill ? producer : nullptr;
}

Variables FillsFor(Rewriter& b, const Operation& op, Scalar value) {
  Variables fills;
  for (const Variable& result : op.outputs)
    fills.push_back(Fill(b, result.shape(), value, result.type()));
  return fills;
}

Variables ReshapedValues(Rewriter& b, const Operation& op) {
  const Operation* constant = b.Producer(op.inputs[0], "assign_value");
  if (constant == nullptr) return {};
  std::vector<int64_t> shape;
  for (const Dim& extent : op.output().shape()) {
    if (!extent.is_constant()) return {};
    shape.push_back(extent.constant());
  }
  const Tensor& values = (*constant)[kValues];
  return b.Again(*constant, {}, {kValues({values.type(), shape, values.data(), values.owner()})});
}

}  // namespace

Program ConstantFolding(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (const Operation* fill = FillUnder(b, op); fill != nullptr && op.def->is_view)
      return FillsFor(b, op, (*fill)[kValue]);
    return op.def->is_reshape ? ReshapedValues(b, op) : Variables{};
  });
}

}  // namespace cinn::pass
