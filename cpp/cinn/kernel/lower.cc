// Pulls each output's index back through the ops' index-to-value functions, down to loads.
#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "cinn/graph/op.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/align.h"
#include "cinn/kernel/breakpoints.h"
#include "cinn/kernel/kernel.h"
#include "cinn/kernel/ranges.h"

namespace cinn::kernel {
namespace {

using graph::Instruction;
using graph::Ints;
using graph::Operation;
using graph::Variable;
using graph::Variables;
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

/// A run-time size below 1 is zero too. No schedule could divide such an axis.
bool IsZero(const Dim& length) { return ir::ProvablyAtMost(length, 0); }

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

/// What the lowering of a kernel shares with that of each region in it.
struct Draft {
  Limits limits;
  size_t evaluations_left = 64;
  Kernel kernel;
  std::vector<Expr> axes;
  std::vector<Reading> readings;
};

class Lowering {
 public:
  /// Gives an element of a value that the ops do not make.
  using Outside = std::function<Expr(const Variable&, const Index&, const Expr& guard)>;

  /// Without `outside`, such values are the kernel's inputs.
  Lowering(std::span<const Instruction> ops, Draft& draft, Outside outside = {})
      : draft_(draft), outside_(std::move(outside)) {
    for (const Instruction& op : ops) {
      draft.evaluations_left += kEvaluationsPerOp + op->inputs.size() + op->outputs.size();
      if (outside_ && op->def->overwrites != nullptr)
        throw InternalError("a write in place within a map: ", *op);
      for (size_t i = 0; i < op->outputs.size(); ++i) {
        Value& result = ValueOf(op->outputs[i]);
        result.producer = op.get();
        result.result = i;
        if (op->def->kind != graph::OpKind::kElementwise) continue;
        for (const Variable& input : op->inputs) {
          if (input.shape() == op->output().shape() && !IsFillConstant(ValueOf(input)))
            Family(result).parent = &Family(ValueOf(input));
        }
      }
    }
  }

  void AddOutput(const Variable& output) {
    const int buffer = AddBuffer({output, {}, /*is_output=*/true});
    if (std::ranges::any_of(output.shape(), IsZero)) return;
    const Index index = IndexOver(output);
    draft_.kernel.outputs.push_back(
        {buffer, Flatten(index, output.shape()).expr(), Read(output, index, ir::True())});
  }

  /// Stores each of the values of `update` where it lies in the result. The kernel reads the old
  /// operand from there too if that is safe, and else from a buffer of its own.
  void AddUpdate(const Operation& update) {
    const Variable& old = update.inputs[0];
    const Variable& values = update.inputs[1];
    const int buffer =
        AddBuffer({.variable = update.output(), .is_output = true, .is_in_place = true});
    if (std::ranges::any_of(values.shape(), IsZero)) return;
    const Index index = IndexOver(values);
    const Index position = graph::ops::Placement::Of(update).PositionIn(old.shape(), index);
    const Dim offset = Flatten(position, old.shape());
    const auto is_safe = [&](const Reading& read) {
      return read.variable.id() != old.id() || offset.axes() == 0 ||
             Flatten(read.index, old.shape()) == offset ||
             ProvablyApart(read.index, position, old.shape());
    };
    const auto lower = [&] {
      ElementOf element(*this, ValueOf(update.output()), index, ir::True());
      return update.def->value(element);
    };
    ValueOf(old).buffer = buffer;
    Expr value = lower();
    if (!std::ranges::all_of(draft_.readings, is_safe)) {
      if (draft_.limits == Limits::kFusion)
        throw TooComplex("a write in place would change elements that it has yet to read");
      for (auto& [id, known] : values_) known.evaluations.clear();
      ValueOf(old).buffer = -1;
      value = lower();
    }
    draft_.kernel.outputs.push_back({buffer, offset.expr(), value});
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

  class ElementOf : public graph::Element {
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
      AxisSet in_use = guard_.axes() | lowering_.outer_axes_;
      for (const Dim& position : index) in_use |= position.axes();
      return lowering_.AxesFor(op.inputs[0], dimensions, in_use);
    }
    Expr ReadValues(const Dim& offset) override {
      if (value_.buffer < 0)
        value_.buffer = lowering_.AddBuffer({op.output(), op[graph::attr::kValues]});
      return Load(op.output().type(), value_.buffer, offset.expr(), WholeGuard());
    }
    Expr CheckIndex(const Expr& position, const Dim& extent, ir::Check check) override {
      if (ProvablyWithin(Dim::Of(position), extent)) return position;
      if (const std::optional<Dim> clamped = ClampedWithin(position, extent))
        return clamped->expr();
      return Expr::Make(IrNodeTy::CheckedIndex, Int(64), {position, extent.expr(), WholeGuard()},
                        static_cast<int64_t>(check));
    }

    // The region is lowered in terms of its counter, which is replaced wherever an index leaves it.
    Expr ReadRegion(const Dim& counter, const Index& at) override {
      const graph::Program& region = op.regions[0];
      const ir::ExprMap binding = {{op.symbols[0], counter.expr()}};
      const auto read_operand = [&](const Variable& input, Index position, Expr guard) {
        for (Dim& coordinate : position) coordinate = Substitute(coordinate, binding);
        Rewrite(guard, binding);
        const auto found = std::ranges::find(region.GetInputs(), input.id(), &Variable::id);
        return Read(found - region.GetInputs().begin(), position, guard);
      };
      Lowering inner(region.instructions(), lowering_.draft_, read_operand);
      inner.outer_guard_ = WholeGuard();
      inner.outer_axes_ = lowering_.outer_axes_ | counter.axes() | guard_.axes();
      Expr value = inner.Read(region.outputs()[result], at, ir::True());
      Rewrite(value, binding);
      return value;
    }

   private:
    Expr WholeGuard() const { return Both(lowering_.outer_guard_, guard_); }

    Lowering& lowering_;
    Value& value_;
    Expr guard_;
  };

  static bool IsFillConstant(const Value& value) {
    return value.producer != nullptr && value.producer->def->is_fill;
  }

  static Value& Family(Value& value) {
    Value* root = &value;
    while (root->parent != root) root = root->parent = root->parent->parent;
    return *root;
  }

  Value& ValueOf(const Variable& variable) { return values_[variable.id()]; }

  int AddBuffer(Buffer buffer) {
    draft_.kernel.buffers.push_back(std::move(buffer));
    return static_cast<int>(draft_.kernel.buffers.size()) - 1;
  }

  Expr NewAxis(const Dim& extent) {
    std::vector<Expr>& axes = draft_.axes;
    if (axes.size() == ir::kMaxAxes)
      throw TooComplex(Str("it would have more than ", ir::kMaxAxes, " loop axes"));
    return axes.emplace_back(ir::MakeAxis(static_cast<int>(axes.size()), extent));
  }

  Index IndexOver(const Variable& variable) {
    Ints dimensions(variable.rank());
    std::iota(dimensions.begin(), dimensions.end(), 0);
    Index index;
    for (const Expr& axis : AxesFor(variable, dimensions, 0)) index.push_back(Dim::Of(axis));
    return index;
  }

  /// An axis outside `in_use` for each of these dimensions, or 0 for one of length 1.
  std::vector<Expr> AxesFor(const Variable& variable, const Ints& dimensions, AxisSet in_use) {
    std::vector<Expr> axes;
    for (const int64_t d : dimensions) {
      const Dim extent = IsZero(variable.shape()[d]) ? 0 : variable.shape()[d];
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
        const std::vector<Expr>& all = draft_.axes;
        const auto other = all.size() < kOwnAxes ? all.end() : std::ranges::find_if(all, is_free);
        axis = known.insert(axis, other == all.end() ? NewAxis(extent) : *other);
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
    if (draft_.limits == Limits::kFusion) CheckLimits(index, guard);
    Expr result = Evaluate(variable, value, index, guard);
    value.evaluations.push_back({std::move(index), guard, result});
    return result;
  }

  Expr Evaluate(const Variable& variable, Value& value, const Index& index, const Expr& guard) {
    if (value.producer != nullptr) {
      ElementOf element(*this, value, index, guard);
      return value.producer->def->value(element);
    }
    if (outside_) return outside_(variable, index, guard);
    draft_.readings.push_back({variable, index});
    if (value.buffer < 0) value.buffer = AddBuffer({variable});
    return Load(variable.type(), value.buffer, Flatten(index, variable.shape()).expr(), guard);
  }

  void CheckLimits(const Index& index, const Expr& guard) {
    if (!guard.is_true() && MostConditions(guard) > kConditionsOnAnAxis)
      throw TooComplex("its reads would pass through too many pads, concats or strided writes");
    if (draft_.evaluations_left-- == 0)
      throw TooComplex("values would be recomputed at too many positions");
    if (std::ranges::any_of(index, [](const Dim& position) {
          return NestsDeeperThan(position, kDivisionNesting);
        })) {
      throw TooComplex("its indices would nest too many divisions");
    }
  }

  Draft& draft_;
  std::unordered_map<std::string, Value> values_;

  // For a region.
  Outside outside_;
  Expr outer_guard_ = ir::True();
  AxisSet outer_axes_ = 0;  // Those that its counter stands for.
};

/// A kernel that writes in place does nothing else, so that no other store can come before a load.
void ExpectLoneUpdate(const Operation& update, std::span<const Instruction> ops,
                      const Variables& outputs) {
  for (const Instruction& op : ops) {
    if (op->def->overwrites != nullptr && op.get() != &update)
      throw TooComplex("there would be two writes in place");
    if (IdsOf(op->outputs).contains(update.inputs[0].id()))
      throw TooComplex("a write in place would not find its tensor in memory");
  }
  if (outputs.size() != 1 || outputs[0].id() != update.output().id())
    throw TooComplex("a write in place would not be the only result");
}

/// `index`, with each of its axes as a symbol of the same range.
Index WithOwnAxes(Index index) {
  for (Dim& position : index) {
    Expr formula = position.expr();
    Rewrite(std::span(&formula, 1), {}, [](const Expr& node) {
      return node.is(IrNodeTy::Axis) ? RunTimeSize(Str("axis ", node.payload()), ExtentOf(node))
                                     : node;
    });
    position = Dim::Of(formula);
  }
  return index;
}

}  // namespace

Kernel LowerPrimitives(std::span<const Instruction> ops, const Variables& outputs, Limits limits) {
  Draft draft{limits};
  Lowering lowering(ops, draft);
  const auto update = std::ranges::find_if(
      ops, [](const Instruction& op) { return op->def->overwrites != nullptr; });
  if (update == ops.end()) {
    for (const Variable& output : outputs) lowering.AddOutput(output);
  } else {
    ExpectLoneUpdate(**update, ops, outputs);
    lowering.AddUpdate(**update);
    if (ChecksIndices(draft.kernel))
      throw TooComplex("a bad index would be reported only after a write in place");
  }
  MarkBreakpoints(draft.kernel);
  AlignAxes(draft.kernel);
  return std::move(draft.kernel);
}

std::vector<Reading> ReadingsOf(std::span<const Instruction> ops, const Variables& outputs) {
  Draft draft{Limits::kFusion};
  Lowering lowering(ops, draft);
  for (const Variable& output : outputs) lowering.AddOutput(output);
  return std::move(draft.readings);
}

bool ProvablyApart(const Index& a, const Index& b, const Shape& shape) {
  const Index other = WithOwnAxes(b);
  for (size_t d = 0; d < a.size(); ++d) {
    if (ProvablyDiffer(a[d], other[d])) return true;
  }
  return ProvablyDiffer(Flatten(a, shape), Flatten(other, shape));
}

}  // namespace cinn::kernel
