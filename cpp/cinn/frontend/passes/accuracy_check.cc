#include "cinn/frontend/passes/accuracy_check.h"

#include <cmath>
#include <unordered_map>

#include "cinn/frontend/net_builder.h"
#include "cinn/pass/passes.h"

namespace cinn::frontend {

using namespace fusion;
namespace {

/// Floats must agree in half their digits.
Variable Agreement(NetBuilder& b, const Variable& fused, const Variable& unfused) {
  if (!fused.type().is_float()) return b.Equal(fused, unfused);
  const double tolerance = std::exp2(-0.5 * fused.type().mantissa_bits());
  return b.IsClose(fused, unfused, tolerance, tolerance, /*equal_nan=*/true);
}

void Check(NetBuilder& b, const Group& group, const Variables& outputs) {
  std::unordered_map<std::string, Variable> unfused;
  for (const Variable& input : group.inputs) unfused.emplace(input.id(), input);
  for (const Instruction& op : group.ops) {
    Variables operands;
    for (const Variable& input : op->inputs) operands.push_back(unfused.at(input.id()));
    const Variables results =
        b.Append({op->def, operands, op->attributes, {}, op->origin, op->symbols, op->regions});
    for (size_t i = 0; i < results.size(); ++i) unfused.emplace(op->outputs[i].id(), results[i]);
  }
  const std::string ops = ListStr(group.ops, [](const Instruction& op) { return op->op_type(); });
  for (const Variable& output : outputs) {
    const Variable agrees = b.ReduceAll(Agreement(b, output, unfused.at(output.id())));
    const std::string message =
        Str("expected the same ", Quote(output.id()), " from ", ops, " fused and unfused");
    b.Append("assert_true", {agrees}, {attr::kMessage(message)});
  }
}

}  // namespace

void CheckAccuracy(Graph& graph) {
  if (graph.fusion_groups.empty()) return;
  // A check would make dead code run, whose inputs may not be fed.
  IdSet live;
  const Program needed = pass::DeadCodeElimination(graph.program(), graph.fetch_ids());
  for (const Instruction& op : needed.instructions()) live.merge(IdsOf(op->outputs));

  NetBuilder b;
  b.Assume(graph.program());
  for (const Group& group : graph.fusion_groups) {
    Variables outputs = group.outputs;
    std::erase_if(outputs, [&](const Variable& output) { return !live.contains(output.id()); });
    if (group.ops.size() > 1 && !outputs.empty()) Check(b, group, outputs);
  }
  graph.Append(b.TakeInstructions());
}

}  // namespace cinn::frontend
