#include <algorithm>

#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace frontend::attr;
using frontend::ops::NormalizeAxes;

/// Whether `op`, whose result has its operand's dtype and shape, also leaves each element alone.
bool MovesNothing(const Operation& op) {
  const std::string_view name = op.op_type();
  const Variable& x = op.inputs[0];
  if (name == "scale") {
    return op[kScale].CastTo(x.type()).as<double>() == 1 &&
           op[kBias].CastTo(x.type()).as<double>() == 0;
  }
  if (name == "transpose") return std::ranges::is_sorted(NormalizeAxes(op[kAxisList], x.rank()));
  if (name == "broadcast_to") {
    return x.rank() == 0 || std::ranges::is_sorted(NormalizeAxes(op[kBroadcastAxes], x.rank()));
  }
  if (name == "slice") {
    return std::ranges::all_of(op[kStrides], [](int64_t stride) { return stride > 0; });
  }
  if (name == "reverse") return op[kAxisList].empty();
  return IsOneOf(op, {"identity", "cast", "bitcast_convert", "reshape", "ensure_shape", "squeeze",
                      "expand_dims", "repeat", "concat", "split", "sum"});
}

}  // namespace

Program RemoveIdentity(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.inputs.size() != 1 || op.outputs.size() != 1) return {};
    const Variable& x = op.inputs[0];
    const Variable& y = op.output();
    const Dim count = ElementCount(x.shape());
    if (op.def->kind == frontend::OpKind::kReduce && count != 0 &&
        count == ElementCount(y.shape())) {
      return {x.shape() == y.shape() ? x : b.Reshape(x, y.shape())};
    }
    return x.type() == y.type() && x.shape() == y.shape() && MovesNothing(op) ? Variables{x}
                                                                              : Variables{};
  });
}

}  // namespace cinn::pass
