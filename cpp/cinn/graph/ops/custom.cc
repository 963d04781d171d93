// Ops that have effects: calls of what users supply, and assertions.
#include "cinn/graph/ops/complex.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

void InferCall(const Operation& op, Inference& out) {
  out.results = op[kResults];
  std::vector<TensorType> types = TypesOf(op.inputs);
  types.insert(types.end(), out.results.begin(), out.results.end());
  CheckPairs(types, op[kPairs]);
}

void InferAssertion(const Operation& op, Inference& /*out*/) {
  CheckDtype(op.inputs[0].type(), Takes::kBool);
}

}  // namespace

void AddCustom(OpTable& table) {
  table.push_back({.name = "call_packed",
                   .kind = OpKind::kOpaque,
                   .operands = kAnyCount,
                   .attributes = {kFunction(), kResults(), kNeverReturns(false), kPairs()},
                   .has_effects = true,
                   .infer = InferCall});
  // Fails the call with its message, unless every element is true.
  table.push_back({.name = "assert_true",
                   .kind = OpKind::kOpaque,
                   .attributes = {kMessage()},
                   .has_effects = true,
                   .infer = InferAssertion});
}

}  // namespace cinn::graph::ops
