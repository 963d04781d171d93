#include "cinn/graph/batching/examples.h"

#include <algorithm>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/batching/variation.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

using namespace ops;

/// `ops` as a program, whose inputs are what they read and do not make.
Program AsProgram(std::span<const Instruction> ops, Variables results) {
  IdSet known;
  Variables inputs;
  for (const Instruction& op : ops) {
    std::ranges::copy_if(op->inputs, std::back_inserter(inputs),
                         [&](const Variable& x) { return known.insert(x.id()).second; });
    known.merge(IdsOf(op->outputs));
  }
  return {inputs, {ops.begin(), ops.end()}, std::move(results)};
}

/// Its inputs are the operands of `op`. It has no outputs if the op has no decomposition.
Program Decomposed(const Operation& op) {
  if (!op.def->decompose) return {};
  Builder b;
  b.origin = op.origin;
  for (const Variable& operand : op.inputs) b.Assume(operand);
  Variables results = op.def->decompose(b, op);
  return {op.inputs, b.TakeInstructions(), std::move(results)};
}

}  // namespace

Variables LoopOverExamples(Builder& b, const Operation& map, const std::vector<TensorType>& types,
                           const std::function<Variables()>& body) {
  Variables initial;
  for (TensorType type : types) {
    type.shape.insert(type.shape.begin(), Max(CountOf(map), 0));
    initial.push_back(Fill(b, type.shape, 0, type.type));
  }
  return b.Append(Counted(b, FindOp("for"), map, initial, [&](Variables stacked) {
    const Variables rows = body();
    for (size_t i = 0; i < rows.size(); ++i)
      stacked[i] = b.Update(stacked[i], {Dim::Of(map.symbols[0])}, rows[i]);
    return stacked;
  }));
}

Examples::Examples(Builder& b, const Operation& map, MapOptions options)
    : b(b), options(options), counter(map.symbols[0]), count(Max(CountOf(map), 0)), map_(map) {}

// A copy walks the region, since the symbols and checks of a region end with it.
Variables Examples::Run(const Program& region, std::span<const Variable> operands) const {
  const Origin outer = b.origin;
  Variables results = Examples(*this).Walk(region, operands);
  b.origin = outer;
  return results;
}

Variable Examples::Stacked(const Variable& x, int64_t rank) const {
  if (x.rank() > rank) return x;
  Shape shape = x.shape();
  shape.insert(shape.begin(), count);
  return b.Op("broadcast_to", {x}, {kOutShape(shape), kBroadcastAxes(AxisRange(1, rank))});
}

Variables Examples::Walk(const Program& region, std::span<const Variable> operands) {
  std::vector<bool> inputs_vary;
  for (const Variable& input : region.GetInputs())
    inputs_vary.push_back(operands[inputs_vary.size()].rank() > input.rank());
  const Variation variation(region, inputs_vary, VaryingSymbols());
  Replay values(b, region, operands);
  for (const auto& [kind, ops, results] : variation.steps()) {
    const Instruction& op = ops[0];
    if (!IsRequire(*op)) MakeWaitingChecks();
    b.origin = op->origin;
    if (kind == Variation::Step::kShared) {
      values.Append({op});
    } else if (kind == Variation::Step::kBatched) {
      values.Bind(op->outputs, Batched(op, values.Of(op->inputs), variation.Vary(op->outputs)));
    } else {
      const Program ragged = AsProgram(ops, results);
      values.Bind(results, InLoop(ragged, values.Of(ragged.GetInputs())));
    }
  }
  MakeWaitingChecks();
  return values.Of(region.outputs());
}

Variables Examples::Batched(const Instruction& op, const Variables& operands,
                            const std::vector<bool>& results_vary) {
  if (IsRequire(*op)) {
    for (const Dim& formula : (*op)[kNonNegative])
      Require(formula, (*op)[kMessage], (*op)[kIsIndex], op->origin);
    return {};
  }
  if (op->op_type() == "read_size") {
    ReadSize(*op, Stacked(operands[0], op->inputs[0].rank()));
    return {};
  }
  if (op->op_type() == "assert_true") {
    const Variable all = Stacked(operands[0], op->inputs[0].rank());
    return b.Append("assert_true", {b.Op("reduce_all", {all})}, op->attributes);
  }
  // The batched form no longer mentions the symbols that vary, so it cannot require anything of
  // them.
  for (const auto& [formula, message, kind] : Infer(*op).requirements) {
    if (Varies(formula)) Require(formula, message, kind == ErrorKind::kIndex, op->origin);
  }
  MakeWaitingChecks();
  const size_t appended = b.instructions().size();
  Variables results = ByRule(*op, operands, results_vary);
  if (op->outputs.empty() && b.instructions().size() > appended) return {};
  if (results.empty()) {
    const Program parts = Decomposed(*op);
    results = parts.outputs().empty() ? InLoop({op->inputs, {op}, op->outputs}, operands)
                                      : Run(parts, operands);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results_vary[i]) continue;
    Shape shape = op->outputs[i].shape();
    results[i] = Stacked(results[i], std::ssize(shape));
    shape.insert(shape.begin(), count);
    results[i] = Reshaped(b, results[i], shape);
  }
  return results;
}

Variables Examples::ByRule(const Operation& op, const Variables& operands,
                           const std::vector<bool>& results_vary) const {
  if (!op.def->batch) return {};
  Batching batching(*this, op, operands, results_vary);
  try {
    return op.def->batch(batching);
  } catch (const Error& error) {
    // The batched form passes a limit, or is sure to fail. A loop then says for which example.
    if (error.kind() != ErrorKind::kValue && error.kind() != ErrorKind::kIndex) throw;
    return {};
  }
}

Variables Examples::InLoop(const Program& ops, std::span<const Variable> operands) const {
  return LoopOverExamples(b, map_, TypesOf(ops.outputs()),
                          [&] { return OneExample(ops, operands); });
}

Variables Examples::OneExample(const Program& ops, std::span<const Variable> operands) const {
  const Shape position = {Dim::Of(counter)};
  std::unordered_set<Expr> used = {counter};
  for (const Instruction& op : ops.instructions())
    std::ranges::copy(SymbolsIn(*op), std::inserter(used, used.end()));
  for (const auto& [symbol, values, origin] : sizes_) {
    if (used.contains(symbol))
      b.Append({&FindOp("read_size"), {b.Pick(values, position)}, {}, {}, origin, {symbol}});
  }
  // Nothing keeps the loop behind the checks that were made for all examples, so it repeats them.
  const auto has_value = [&](const Expr& x) { return used.contains(x) || !Varies(Dim::Of(x)); };
  for (const Instruction& check : checks_) {
    if (std::ranges::all_of(OwnSymbolsIn(*check), has_value)) b.Append(*check);
  }
  Variables own;
  for (const Variable& input : ops.GetInputs()) {
    const Variable& operand = operands[own.size()];
    own.push_back(operand.rank() > input.rank() ? b.Pick(operand, position) : operand);
  }
  return Replay(b, ops, own).Append(ops.instructions()).Of(ops.outputs());
}

}  // namespace cinn::graph
