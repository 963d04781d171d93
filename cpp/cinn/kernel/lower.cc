// Pulls each output's index back through the ops' index-to-value functions, down to loads.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "cinn/frontend/op.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/align.h"
#include "cinn/kernel/kernel.h"

namespace cinn::kernel {
namespace {

using frontend::Instruction;
using frontend::Ints;
using frontend::Operation;
using frontend::Variable;
using frontend::Variables;
using ir::Index;
using ir::IrNodeTy;

constexpr size_t kEvaluationsPerOp = 12;
constexpr int kDivisionNesting = 4;
/// Each pad or concat that a read passes through adds up to two conditions on an axis, and may
/// double the reads. The code, and LLVM's time for it, then grow much faster than the ops.
constexpr int kConditionsOnAnAxis = 5;
/// Unrelated values get axes of their own, which can later be aligned freely. Past this many they
/// share axes of equal extent.
constexpr size_t kOwnAxes = 32;

bool NestsDeeperThan(const Dim& dim, int limit) {
  for (const Dim::Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (atom.axes() == 0 || !(atom.is(IrNodeTy::IndexDiv) || atom.is(IrNodeTy::IndexMod)))
        continue;
      if (limit == 0 || NestsDeeperThan(Dim::Of(atom.operand(0)), limit - 1)) return true;
    }
  }
  return false;
}

/// The most conditions that `guard` puts on one set of axes.
int MostConditions(const Expr& guard) {
  const auto is_condition = [](const Expr& node) {
    return !node.is(IrNodeTy::And) && !node.is(IrNodeTy::Not);
  };
  std::map<AxisSet, int> counts;
  int most = 0;
  for (const Expr& node : ir::PostOrder(std::array{guard}, is_condition)) {
    if (is_condition(node) && node.axes() != 0) most = std::max(most, ++counts[node.axes()]);
  }
  return most;
}

/// The conditions of `guard` that can matter to an index over `axes`. One on other axes protected
/// a dimension that has since been broadcast away.
Expr RelevantPart(const Expr& guard, AxisSet axes) {
  if (guard.is(IrNodeTy::And))
    return Both(RelevantPart(guard.operand(0), axes), RelevantPart(guard.operand(1), axes));
  return guard.axes() == 0 || (guard.axes() & axes) != 0 ? guard : ir::True();
}

class Lowering {
 public:
  Lowering(std::span<const Instruction> ops, Limits limits)
      : limits_(limits), evaluations_left_(kEvaluationsPerOp * ops.size() + 64) {
    for (const Instruction& op : ops) {
      evaluations_left_ += op->inputs.size() + op->outputs.size();
      for (size_t i = 0; i < op->outputs.size(); ++i) {
        Value& result = ValueOf(op->outputs[i]);
        result.producer = op.get();
        result.result = i;
        if (op->def->kind != frontend::OpKind::kElementwise) continue;
        for (const Variable& input : op->inputs) {
          if (input.shape() == op->output().shape() && !IsFillConstant(ValueOf(input)))
            Family(result).parent = &Family(ValueOf(input));
        }
      }
    }
  }

  Kernel Run(const Variables& outputs) && {
    for (const Variable& output : outputs) {
      const int buffer = AddBuffer({output, {}, /*is_output=*/true});
      if (ElementCount(output.shape()) == 0) continue;
      Ints dimensions(output.rank());
      for (int64_t d = 0; d < output.rank(); ++d) dimensions[d] = d;
      Index index;
      for (const Expr& axis : AxesFor(output, dimensions, 0)) index.push_back(Dim::Of(axis));
      kernel_.outputs.push_back(
          {buffer, Flatten(index, output.shape()).expr(), Read(output, index, ir::True())});
    }
    return std::move(kernel_);
  }

 private:
  struct Evaluation {
    Index index;
    Expr guard;
    Expr value;
  };

  struct Value {
    const Operation* producer = nullptr;  // Null for an input of the kernel.
    size_t result = 0;
    int buffer = -1;
    std::vector<Evaluation> evaluations;
    // Values that elementwise ops join are a family. It shares axes, so that what its outputs and
    // reductions have in common is evaluated once.
    Value* parent = this;
    std::map<int64_t, std::vector<Expr>> axes_by_dimension;
  };

  class ElementOf : public frontend::Element {
   public:
    ElementOf(Lowering& lowering, Value& value, const Index& index, Expr guard)
        : Element(*value.producer, value.result, index),
          lowering_(lowering),
          value_(value),
          guard_(std::move(guard)) {}

    Expr Read(size_t operand, const Index& at, const Expr& guard) override {
      return lowering_.Read(op.inputs[operand], at, Both(guard_, guard));
    }
    std::vector<Expr> ReduceAxes(const Ints& dimensions) override {
      AxisSet in_use = guard_.axes();
      for (const Dim& position : index) in_use |= position.axes();
      return lowering_.AxesFor(op.inputs[0], dimensions, in_use);
    }
    Expr ReadValues(const Dim& offset) override {
      if (value_.buffer < 0)
        value_.buffer = lowering_.AddBuffer({op.output(), op[frontend::attr::kValues]});
      return Load(op.output().type(), value_.buffer, offset.expr(), guard_);
    }
    Expr CheckIndex(const Expr& position, const Dim& extent, ir::Check check) override {
      return Expr::Make(IrNodeTy::CheckedIndex, Int(64), {position, extent.expr(), guard_},
                        static_cast<int64_t>(check));
    }

   private:
    Lowering& lowering_;
    Value& value_;
    Expr guard_;
  };

  static bool IsFillConstant(const Value& value) {
    return value.producer != nullptr && value.producer->op_type() == "fill_constant";
  }

  static Value& Family(Value& value) {
    Value* root = &value;
    while (root->parent != root) root = root->parent = root->parent->parent;
    return *root;
  }

  Value& ValueOf(const Variable& variable) { return values_[variable.id()]; }

  int AddBuffer(Buffer buffer) {
    kernel_.buffers.push_back(std::move(buffer));
    return static_cast<int>(kernel_.buffers.size()) - 1;
  }

  Expr NewAxis(const Dim& extent) {
    if (axes_.size() == ir::kMaxAxes)
      throw TooComplex(Str("it would have more than ", ir::kMaxAxes, " loop axes"));
    return axes_.emplace_back(ir::MakeAxis(static_cast<int>(axes_.size()), extent));
  }

  /// An axis outside `in_use` for each of these dimensions, or 0 for one of length 1.
  std::vector<Expr> AxesFor(const Variable& variable, const Ints& dimensions, AxisSet in_use) {
    std::vector<Expr> axes;
    for (const int64_t d : dimensions) {
      const Dim& extent = variable.shape()[d];
      if (extent == 1) {
        axes.push_back(Dim(0).expr());
        continue;
      }
      const auto is_free = [&](const Expr& axis) {
        return (axis.axes() & in_use) == 0 && ExtentOf(axis) == extent;
      };
      std::vector<Expr>& known = Family(ValueOf(variable)).axes_by_dimension[d];
      auto axis = std::ranges::find_if(known, is_free);
      if (axis == known.end()) {
        const auto other =
            axes_.size() < kOwnAxes ? axes_.end() : std::ranges::find_if(axes_, is_free);
        axis = known.insert(axis, other == axes_.end() ? NewAxis(extent) : *other);
      }
      axes.push_back(*axis);
      in_use |= axis->axes();
    }
    return axes;
  }

  // Recurses once for each op on a path, which Lower bounds.
  Expr Read(const Variable& variable, Index index, Expr guard) {
    AxisSet axes = 0;
    for (size_t d = 0; d < index.size(); ++d) {
      if (variable.shape()[d] == 1) index[d] = 0;
      axes |= index[d].axes();
    }
    guard = RelevantPart(guard, axes);
    // Nothing uses such an element, and its index may mean nothing.
    if (guard.is_false() || ElementCount(variable.shape()) == 0)
      return ir::Const(variable.type(), 0);

    Value& value = ValueOf(variable);
    for (const Evaluation& earlier : value.evaluations) {
      if (earlier.guard == guard && earlier.index == index) return earlier.value;
    }
    if (limits_ == Limits::kFusion) CheckLimits(index, guard);
    Expr result = Evaluate(variable, value, index, guard);
    value.evaluations.push_back({std::move(index), guard, result});
    return result;
  }

  Expr Evaluate(const Variable& variable, Value& value, const Index& index, const Expr& guard) {
    if (value.producer != nullptr) {
      ElementOf element(*this, value, index, guard);
      return value.producer->def->value(element);
    }
    if (value.buffer < 0) value.buffer = AddBuffer({variable});
    return Load(variable.type(), value.buffer, Flatten(index, variable.shape()).expr(), guard);
  }

  void CheckLimits(const Index& index, const Expr& guard) {
    if (!guard.is_true() && MostConditions(guard) > kConditionsOnAnAxis)
      throw TooComplex("its reads would pass through too many pads, concats or strided writes");
    if (evaluations_left_-- == 0)
      throw TooComplex("values would be recomputed at too many positions");
    if (std::ranges::any_of(index, [](const Dim& position) {
          return NestsDeeperThan(position, kDivisionNesting);
        })) {
      throw TooComplex("its indices would nest too many divisions");
    }
  }

  Limits limits_;
  size_t evaluations_left_;
  std::vector<Expr> axes_;
  std::unordered_map<std::string, Value> values_;
  Kernel kernel_;
};

}  // namespace

Kernel LowerPrimitives(std::span<const Instruction> ops, const Variables& outputs, Limits limits) {
  Kernel kernel = Lowering(ops, limits).Run(outputs);
  AlignAxes(kernel);
  return kernel;
}

}  // namespace cinn::kernel
