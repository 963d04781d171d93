#include "cinn/pass/gradients/sweep.h"

#include <algorithm>

#include "cinn/graph/batching/expand.h"
#include "cinn/graph/gradients/backward.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/pass/gradients/renaming.h"
#include "cinn/pass/gradients/shifts.h"

namespace cinn::pass {
namespace {

using namespace graph;

Error NoRule(const Operation& op) {
  const bool is_call = op.op_type() == "call_packed";
  const std::string what =
      is_call ? "the host step " + Quote(op[attr::kFunction]) : std::string(op.op_type());
  const std::string place =
      op.origin.line == 0 ? "" : Str(" at ", op.origin.file, ":", op.origin.line);
  return {ErrorKind::kNotImplemented, Str("the loss depends on ", what, place,
                                          ", which has no gradient; write it with other ops")};
}

/// The results of `op` from other ops, or nothing.
Variables Expansion(Builder& b, const Operation& op) {
  if (!op.regions.empty()) {
    // The symbols of its region may end up outside it, where each expansion needs its own.
    return ExpandMap(b, *WithOwnSymbols(b, {{}, {std::make_shared<Operation>(op)}})[0]);
  }
  const auto& expand = op.def->decompose ? op.def->decompose : op.def->translate;
  return expand && !op.def->has_effects ? expand(b, op) : Variables();
}

}  // namespace

void Sweep::Run() {
  const auto is_active = [&](const Variable& value) { return IsActive(value); };
  for (size_t position = program.size(); position-- > 0;) {
    const Operation& op = *program[position];
    context.b.origin = op.origin;
    const bool passes_gradients = std::ranges::any_of(op.inputs, is_active) &&
                                  std::ranges::any_of(op.outputs, [&](const Variable& y) {
                                    return IsActive(y) && !AdjointOf(y).empty();
                                  });
    if (ops::IsLoop(op) || ops::IsBranch(op)) {
      if (passes_gradients || !primals.RewoundAt(position).empty()) ReverseRegions(*this, position);
      continue;
    }
    if (passes_gradients && op.op_type() == "reduce_max" && Cancels(program, position, is_active))
      continue;
    if (passes_gradients) op.def->gradient || op.def->has_effects ? ApplyRule(op) : Expand(op);
    primals.Undo(position);
  }
}

void Sweep::ApplyRule(const Operation& op) {
  std::vector<Adjoint> results;
  for (const Variable& result : op.outputs) results.push_back(AdjointOf(result));
  std::vector<Adjoint*> operands;
  for (const Variable& x : op.inputs) operands.push_back(IsActive(x) ? &AdjointOf(x) : nullptr);
  const auto primal = [&](const Variable& value) { return primals.Of(value); };
  Backward backward(context.b, op, primal, std::move(results), std::move(operands), repeats);
  if (op.def->gradient) return op.def->gradient(backward);
  if (!context.host_rule || !context.host_rule(backward)) throw NoRule(op);
}

/// An op without a rule is appended again, in its expansion, and that is swept. What the rules do
/// not read of it is dead, and the rest is shared with the first by later passes.
void Sweep::Expand(const Operation& op) {
  Builder& b = context.b;
  Operation again = op;
  IdSet sources;
  for (Variable& operand : again.inputs) {
    const bool is_active = IsActive(operand);
    operand = primals.Of(operand);
    // A copy has an id of its own, though two operands may be one value here.
    if (is_active) sources.insert((operand = b.Identity(operand)).id());
  }
  const size_t first = b.instructions().size();
  const Variables results = Expansion(b, again);
  if (results.empty()) throw NoRule(op);
  const Program expanded({}, {b.instructions().begin() + first, b.instructions().end()}, results);
  const Activity activity(expanded, sources);
  Primals at_hand(b);
  Sweep inner({b, context.host_rule, activity}, expanded, at_hand, repeats);
  for (size_t i = 0; i < results.size(); ++i)
    inner.AdjointOf(results[i]).Add(b, AdjointOf(op.outputs[i]), *results[i]);
  inner.Run();
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (IsActive(op.inputs[i]))
      AdjointOf(op.inputs[i]).Add(b, inner.AdjointOf(again.inputs[i]), *op.inputs[i]);
  }
}

}  // namespace cinn::pass
