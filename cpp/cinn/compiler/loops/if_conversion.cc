#include "cinn/compiler/loops/if_conversion.h"

#include <algorithm>
#include <array>

#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/replay.h"
#include "cinn/kernel/work.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// A branch that is predicted wrongly costs about 15 cycles, and one that is predicted well costs
/// none. So both sides together may have only a few simple operations.
constexpr double kCheapWork = 12;
constexpr size_t kCheapOps = 24;
/// More would not fit in one kernel.
constexpr size_t kMostOps = 512;

bool IsSingle(const Variable& value) { return ElementCount(value.shape()) == 1; }
bool IsWrite(const Operation& op) { return op.op_type() == "update"; }
bool IsAssertion(const Operation& op) { return op.op_type() == "assert_true"; }

/// The op of `region` that writes `value`, or null.
const Operation* WriteOf(const Program& region, const Variable& value) {
  const auto found = std::ranges::find_if(region.instructions(), [&](const Instruction& op) {
    return IsWrite(*op) && op->output().id() == value.id();
  });
  return found == region.instructions().end() ? nullptr : found->get();
}

/// A value of a branch as writes to another.
struct Writes {
  Variable first;
  std::vector<const Operation*> ops;
};

Writes WritesBehind(const Program& region, const Variable& value) {
  Writes writes{value};
  while (const Operation* op = WriteOf(region, writes.first)) {
    writes.ops.insert(writes.ops.begin(), op);
    writes.first = op->inputs[0];
  }
  return writes;
}

size_t InputNumber(const Program& region, const Variable& value) {
  const Variables& inputs = region.GetInputs();
  return std::ranges::find(inputs, value.id(), &Variable::id) - inputs.begin();
}

bool IsHarmless(const Program& region, const Operation& op, const Checked& checked) {
  // Every read comes before the writes of both branches.
  for (const Variable& operand : std::span(op.inputs).subspan(IsWrite(op) ? 1 : 0)) {
    if (WriteOf(region, operand) != nullptr) return false;
  }
  if (IsAssertion(op)) return IsSingle(op.inputs[0]);
  const bool is_plain = pass::IsPure(op) && op.def->value && !op.def->checks_indices &&
                        !op.def->is_stored && op.outputs.size() == 1;
  return is_plain && IsSingle(IsWrite(op) ? op.inputs[1] : op.output()) &&
         std::ranges::all_of(Infer(op).requirements, [&](const runtime::Requirement& needed) {
           return checked.contains(needed.non_negative.expr());
         });
}

class Conversion {
 public:
  Conversion(Builder& b, const Operation& branch)
      : b_(b),
        branch_(branch),
        is_taken_{branch.inputs[0], b.Op("logical_not", {branch.inputs[0]})} {
    for (const Program& region : branch.regions) {
      const Variable& is_idle = is_taken_[1 - sides_.size()];
      Replay& side = sides_.emplace_back(b, region, ops::PassedOperands(branch));
      for (const Instruction& op : region.instructions()) {
        if (IsAssertion(*op)) {
          b.Append("assert_true", {b.LogicalOr(side.Of(op->inputs)[0], is_idle)}, op->attributes,
                   {}, op->origin);
        } else if (!IsWrite(*op)) {
          side.Append({op});
        }
      }
    }
  }

  Variable Result(size_t number) {
    const auto writes_in = [&](size_t side) {
      return WritesBehind(branch_.regions[side], branch_.regions[side].outputs()[number]);
    };
    const std::array writes = {writes_in(0), writes_in(1)};
    Variable result = sides_[0].Of({writes[0].first})[0];
    if (writes[0].ops.empty() && writes[1].ops.empty())
      return b_.Select(is_taken_[0], result, sides_[1].Of({writes[1].first})[0]);
    if (AreAlike(writes[0].ops, writes[1].ops)) {
      const Variable values = b_.Select(is_taken_[0], Operand(0, *writes[0].ops[0], 1),
                                        Operand(1, *writes[1].ops[0], 1));
      Variables operands = {result, values};
      if (writes[0].ops[0]->inputs.size() == 3 || writes[1].ops[0]->inputs.size() == 3)
        operands.push_back(b_.LogicalOr(Mask(0, *writes[0].ops[0]), Mask(1, *writes[1].ops[0])));
      return Write(*writes[0].ops[0], operands);
    }
    for (const size_t side : {0, 1}) {
      for (const Operation* op : writes[side].ops)
        result = Write(*op, {result, Operand(side, *op, 1), Mask(side, *op)});
    }
    return result;
  }

 private:
  /// Whether each is one write, to the same place.
  static bool AreAlike(const std::vector<const Operation*>& a,
                       const std::vector<const Operation*>& b) {
    using namespace attr;
    return a.size() == 1 && b.size() == 1 && a[0]->inputs[1].shape() == b[0]->inputs[1].shape() &&
           (*a[0])[kStarts] == (*b[0])[kStarts] && (*a[0])[kSeenAs] == (*b[0])[kSeenAs];
  }

  Variable Operand(size_t side, const Operation& op, size_t number) const {
    return sides_[side].Of({op.inputs[number]})[0];
  }

  Variable Mask(size_t side, const Operation& write) {
    if (write.inputs.size() == 3) return b_.BitwiseAnd(Operand(side, write, 2), is_taken_[side]);
    return b_.Reshape(is_taken_[side], write.inputs[1].shape());
  }

  Variable Write(const Operation& like, const Variables& operands) {
    return b_.Append("update", operands, like.attributes, {}, like.origin)[0];
  }

  Builder& b_;
  const Operation& branch_;
  std::array<Variable, 2> is_taken_;
  std::vector<Replay> sides_;
};

}  // namespace

Checked CheckedIn(const Program& program, Checked outer) {
  for (const Instruction& op : program.instructions()) {
    if (op->op_type() != "require") continue;
    for (const Dim& formula : (*op)[attr::kNonNegative]) outer.insert(formula.expr());
  }
  return outer;
}

bool CanConvert(const Operation& op, const Checked& checked) {
  if (!ops::IsBranch(op) || !op.symbols.empty()) return false;
  if (op.regions[0].size() + op.regions[1].size() > kMostOps) return false;
  for (const Program& region : op.regions) {
    const auto is_harmless = [&](const Instruction& x) { return IsHarmless(region, *x, checked); };
    if (!std::ranges::all_of(region.instructions(), is_harmless)) return false;
  }
  for (size_t r = 0; r < op.outputs.size(); ++r) {
    const Writes first = WritesBehind(op.regions[0], op.regions[0].outputs()[r]);
    const Writes second = WritesBehind(op.regions[1], op.regions[1].outputs()[r]);
    const size_t input = InputNumber(op.regions[0], first.first);
    const bool start_alike = input < op.regions[0].GetInputs().size() &&
                             input == InputNumber(op.regions[1], second.first);
    if (first.ops.empty() && second.ops.empty() ? !IsSingle(op.outputs[r]) : !start_alike)
      return false;
  }
  return true;
}

bool IsCheapToConvert(const Operation& branch) {
  if (branch.regions[0].size() + branch.regions[1].size() > kCheapOps) return false;
  double work = 0;
  for (const Program& region : branch.regions) {
    if (pass::HasOneOf(region, {"update", "assert_true"})) return false;
    const IdSet given = IdsOf(region.outputs());
    Variables computed;
    for (const Instruction& op : region.instructions()) {
      if (given.contains(op->output().id())) computed.push_back(op->output());
    }
    const kernel::Kernel lowered =
        kernel::LowerPrimitives(region.instructions(), computed, kernel::Limits::kNone);
    // Operands and results are in registers, so their loads and stores cost nothing.
    work += EstimateTotals(lowered).work - static_cast<double>(lowered.buffers.size());
  }
  return work <= kCheapWork;
}

Variables Convert(Builder& b, const Operation& branch) {
  Conversion conversion(b, branch);
  Variables results;
  while (results.size() < branch.outputs.size())
    results.push_back(conversion.Result(results.size()));
  return results;
}

Program WithoutBranches(const Program& program, const IdSet& fetched, const Checked& outer) {
  if (!pass::HasOneOf(program, {"if"})) return program;
  const Checked checked = CheckedIn(program, outer);
  return pass::Rewriter::Run(program, fetched, [&](Builder& b, const Operation& op) {
    if (!ops::IsBranch(op)) return Variables();
    const Program inner = pass::RewriteRegions({{}, {std::make_shared<Operation>(op)}},
                                               [&](const Program& region, const IdSet& ids) {
                                                 return WithoutBranches(region, ids, checked);
                                               });
    return CanConvert(*inner[0], checked) ? Convert(b, *inner[0]) : Variables();
  });
}

}  // namespace cinn::compiler
