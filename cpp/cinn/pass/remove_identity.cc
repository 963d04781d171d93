#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program RemoveIdentity(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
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
