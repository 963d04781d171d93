// A `slice_assign` fuses, but gives a whole new tensor. An `update` touches only what it writes,
// but needs its operand in memory. This pass chooses between them.
#include <algorithm>

#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::attr;

/// One kernel makes this many writes in one pass over the tensor. More are cheaper in place.
constexpr int kFusedWrites = 4;

bool IsSliceAssign(const Operation& op) { return op.op_type() == "slice_assign"; }

/// The position of the last op that reads each value. For a fetched one, it is past the end.
std::unordered_map<std::string, size_t> LastReads(const Program& program, const IdSet& fetched) {
  std::unordered_map<std::string, size_t> last;
  for (size_t i = 0; i < program.size(); ++i) {
    for (const Variable& operand : program[i]->inputs) last[operand.id()] = i;
  }
  for (const std::string& id : fetched) last[id] = program.size();
  return last;
}

/// The ids of the results of the `slice_assign`s that should be updates.
IdSet ChooseUpdates(const Program& program, const IdSet& fetched, bool in_region) {
  const auto last_reads = LastReads(program, fetched);
  IdSet in_memory = in_region ? IdsOf(program.GetInputs()) : IdSet();
  std::unordered_map<std::string, int> writes;  // How many in a row have made each value.
  IdSet chosen;
  for (size_t i = 0; i < program.size(); ++i) {
    const Operation& op = *program[i];
    if (op.def->is_routine() || op.def->overwrites != nullptr) in_memory.merge(IdsOf(op.outputs));
    if (!IsSliceAssign(op)) continue;
    const std::string& old = op.inputs[0].id();
    writes[op.output().id()] = writes[old] + 1;
    if (last_reads.at(old) == i && (in_memory.contains(old) || writes[old] >= kFusedWrites)) {
      chosen.insert(op.output().id());
      in_memory.insert(op.output().id());
    }
  }
  return chosen;
}

Variable AsUpdate(Builder& b, const Operation& op) {
  const graph::ops::Placement placement = graph::ops::PlacementOfSlice(op);
  const graph::Ints axes = graph::ops::Alignment(op.inputs[1], op.output().rank());
  Shape fitted = op.inputs[1].shape();
  for (size_t d = 0; d < fitted.size(); ++d) {
    if (fitted[d] != 1) fitted[d] = placement.shape[axes[d]];
  }
  Variable values = op.inputs[1];
  if (fitted != values.shape()) values = b.Op("ensure_shape", {values}, {kShape(fitted)});
  if (fitted != placement.shape)
    values = b.Op("broadcast_to", {values}, {kOutShape(placement.shape), kBroadcastAxes(axes)});
  return b.Op("update", {op.inputs[0], values}, placement.attributes());
}

bool WritesInPlace(const Operation& op) {
  return op.def->overwrites != nullptr && op.regions.empty();
}

/// Copying the old value, rather than writing to a copy, keeps a write on the caller's own array.
Program SaveOldValues(const Program& program, const IdSet& fetched) {
  const auto last_reads = LastReads(program, {});
  IdSet overwritten;
  for (const Instruction& op : program.instructions()) {
    if (WritesInPlace(*op)) overwritten.insert(op->inputs[0].id());
  }
  std::unordered_map<std::string, Variable> renamed;  // What later ops read in place of a value.
  Builder b;
  b.Assume(program);
  std::vector<Instruction> ops;
  const auto copy = [&](const Variable& from, const Variable& to, const Operation& cause) {
    ops.push_back(std::make_shared<Operation>(
        Operation{&graph::FindOp("identity"), {from}, {}, {to}, cause.origin}));
  };
  for (size_t i = 0; i < program.size(); ++i) {
    const Operation& original = *program[i];
    const auto op = std::make_shared<Operation>(original);
    for (Variable& operand : op->inputs) {
      if (renamed.contains(operand.id())) operand = renamed.at(operand.id());
    }
    if (WritesInPlace(*op)) {
      const std::string& old = original.inputs[0].id();
      const bool is_own_source = old == original.inputs[1].id();
      if (last_reads.at(old) > i || is_own_source) {
        const Variable saved = renamed[old] = b.NewVariable(*op->inputs[0]);
        copy(op->inputs[0], saved, *op);
        if (is_own_source) op->inputs[1] = saved;
      }
    }
    ops.push_back(op);
    for (Variable& result : op->outputs) {
      if (!fetched.contains(result.id()) || !overwritten.contains(result.id())) continue;
      const Variable kept = std::exchange(result, b.NewVariable(*result));
      copy(renamed[kept.id()] = result, kept, *op);
    }
  }
  return {program.GetInputs(), std::move(ops)};
}

}  // namespace

Program WriteInPlace(const Program& program, const IdSet& fetched, bool in_region) {
  if (!HasOneOf(program, {"slice_assign", "update", "scatter"})) return program;
  const IdSet chosen = ChooseUpdates(program, fetched, in_region);
  const auto rule = [&](Rewriter& b, const Operation& op) {
    return IsSliceAssign(op) && chosen.contains(op.output().id()) ? Variables{AsUpdate(b, op)}
                                                                  : Variables{};
  };
  return SaveOldValues(chosen.empty() ? program : Rewriter::Run(program, fetched, rule), fetched);
}

}  // namespace cinn::pass
