#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {
namespace {

/// A fill of ones, or a view of one. The gradient of a sum starts as that.
bool IsOnes(const Rewriter& b, const Variable& x) {
  const Operation* op = b.Producer(x);
  while (op != nullptr && op->def->is_view && op->inputs.size() == 1)
    op = b.Producer(op->inputs[0]);
  return op != nullptr && op->def->is_fill && (*op)[graph::attr::kValue].as<double>() == 1;
}

Variables WithoutFactorOfOne(const Rewriter& b, const Operation& product) {
  for (const size_t i : {0, 1}) {
    const Variable& other = product.inputs[1 - i];
    if (other.shape() == product.output().shape() && IsOnes(b, product.inputs[i])) return {other};
  }
  return {};
}

}  // namespace

Program RemoveIdentity(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.op_type() == "elementwise_mul") return WithoutFactorOfOne(b, op);
    if (op.inputs.size() != 1 || op.outputs.size() != 1) return {};
    const Variable& x = op.inputs[0];
    const Variable& y = op.output();
    const Dim count = ElementCount(x.shape());
    if (op.def->kind == graph::OpKind::kReduce && count != 0 && count == ElementCount(y.shape())) {
      return {x.shape() == y.shape() ? x : b.Reshape(x, y.shape())};
    }
    const bool keeps_type = x.type() == y.type() && x.shape() == y.shape();
    return keeps_type && op.def->is_identity != nullptr && op.def->is_identity(op) ? Variables{x}
                                                                                   : Variables{};
  });
}

}  // namespace cinn::pass
