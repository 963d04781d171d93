// NetBuilder::Compute. It turns an expression into core ops at once, so passes, gradients, the
// text form and the back ends need to know nothing of it.
#include <algorithm>
#include <array>
#include <unordered_set>

#include "cinn/common/limits.h"
#include "cinn/frontend/compute/formulas.h"
#include "cinn/frontend/compute/nodes.h"
#include "cinn/frontend/compute/reads.h"
#include "cinn/frontend/net_builder.h"
#include "cinn/graph/op.h"
#include "cinn/ir/walk.h"

namespace cinn::compute {
namespace {

using namespace graph::attr;
using ir::Expr;
using ir::IrNodeTy;

/// Of selections, reductions and reads within one another. The translation recurses by those.
constexpr int kDeepestNesting = 500;

/// Whether the translation of `node` decides which of its operands are evaluated, and where.
bool EvaluatesItsOperands(const Expr& node) {
  const std::string_view op_type = OpTypeOf(node);
  return op_type.empty() || op_type == kRead || op_type == kSize || op_type == "select" ||
         IsReduction(node);
}

/// Whether the derivatives of `node` are finite whatever its operands are.
bool IsLinear(const Expr& node) {
  static constexpr std::array<std::string_view, 7> kLinear = {
      "elementwise_add", "subtract", "negative", "cast", "abs", "max", "min"};
  const bool scales = (node.is(IrNodeTy::Mul) && node.operand(0).is_constant()) ||
                      ((node.is(IrNodeTy::Mul) || node.is(IrNodeTy::Div)) &&
                       node.operand(1).is_constant() && !node.operand(1).is_false());
  return scales || !node.type().is_float() || std::ranges::count(kLinear, OpTypeOf(node)) != 0;
}

Expr IdentityOf(std::string_view reduction, Type type) {
  using enum IrNodeTy;
  if (reduction == "reduce_max") return Identity(Max, type);
  if (reduction == "reduce_min") return Identity(Min, type);
  return Identity(reduction == "reduce_prod" || reduction == "reduce_all" ? Mul : Add, type);
}

class Translation {
 public:
  explicit Translation(graph::Builder& b) : b_(b) {}

  graph::Variable Result(const Expression& element, const Expressions& indices) {
    AxisList axes;
    for (const Expression& index : indices) axes.push_back(Bind(index.node()));
    return Stretched(b_, Evaluate(element.node()), axes);
  }

 private:
  /// A branch or the body of a reduction. What is learnt and computed in it ends with it.
  class Scope {
   public:
    explicit Scope(Translation& outer)
        : outer_(outer),
          guards_(outer.guards_),
          positions_(outer.positions_),
          known_(outer.order_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      outer_.guards_ = std::move(guards_);
      outer_.positions_ = std::move(positions_);
      for (; outer_.order_.size() > known_; outer_.order_.pop_back())
        outer_.fields_.erase(outer_.order_.back());
    }

   private:
    Translation& outer_;
    Guards guards_;
    Positions positions_;
    size_t known_;
  };

  /// The nodes that `root` needs whichever branches are chosen, and that have no field yet.
  std::vector<Expr> Needed(const Expr& root) const {
    const auto is_known = [&](const Expr& node) { return fields_.contains(node); };
    std::vector<Expr> nodes = PostOrder(
        root, [&](const Expr& node) { return is_known(node) || EvaluatesItsOperands(node); });
    std::erase_if(nodes, is_known);
    // A node comes before any selection that has it in a branch, which then need not repeat it.
    std::ranges::stable_sort(nodes, {}, &Expr::depth);
    return nodes;
  }

  Field Evaluate(const Expr& root) {
    if (++nesting_ > kDeepestNesting) {
      throw ValueError("expected at most ", kDeepestNesting,
                       " selections, reductions and reads within one another, got more");
    }
    for (const Expr& node : Needed(root)) {
      if (fields_.contains(node)) continue;
      fields_.emplace(node, Translate(node));
      order_.push_back(node);
    }
    --nesting_;
    return fields_.at(root);
  }

  Field Translate(const Expr& node) {
    if (node.is_constant()) return Constant(b_, node.constant(), node.type());
    if (positions_.contains(node)) return IndexValues(node);
    if (node.is(IrNodeTy::Var)) {
      throw ValueError("the variable ", Quote(node.name()),
                       " is neither an index of this result nor the axis of a reduction around it");
    }
    const std::string_view op_type = OpTypeOf(node);
    if (op_type.empty()) throw TypeError("expected an expression of elements, got ", node);
    if (op_type == kSize) return {b_.ValueOf(Dim::Of(node.operand(0)))};
    if (op_type == kRead) return Elements(node);
    if (op_type == "select") return Selection(node);
    return IsReduction(node) ? Reduction(node) : Arithmetic(node);
  }

  /// Gives `index` an axis, which counts from its start and is as long as its longest range.
  Expr Bind(const Expr& index) {
    const std::optional<Dim> start = FormulaOf(index.operand(0), positions_);
    const std::optional<Dim> stop = FormulaOf(index.operand(1), positions_);
    const std::optional<Dim> length = start && stop ? Highest(*stop - *start) : std::nullopt;
    if (!length) {
      throw ValueError("expected the bounds of ", Quote(index.name()),
                       " to be formulas of sizes and of the indices around it. For a bound that "
                       "is data, reduce over a select");
    }
    if (std::ssize(positions_) == limits::kRank)
      throw ValueError("expected at most ", limits::kRank, " indices at a time, got more");
    const bool is_of_result = nesting_ == 0;
    Expr axis =
        MakeAxis(static_cast<int>(positions_.size()), is_of_result ? *length : ir::Max(*length, 0));
    positions_.emplace(index, *start + Dim::Of(axis));
    if (!length->is_constant() || *length == 0) guards_.facts.push_back(*length - 1);
    return axis;
  }

  Field IndexValues(const Expr& index) {
    const Dim start = FormulaOf(index.operand(0), positions_).value_or(0);
    const Expr axis = (positions_.at(index) - start).expr();
    Field steps = {b_.Op("iota", {}, {kShape({ExtentOf(axis)}), kDtype(Int(64))}), {axis}};
    if (start == 0) return steps;
    return Elementwise(b_, "elementwise_add",
                       {steps, Evaluate(compute::Cast(index.operand(0), Int(64)).node())});
  }

  /// The program's own handle to `x`, which the user's equals.
  graph::Variable Known(const graph::Variable& x) const {
    try {
      const graph::Variable& known = b_.Named(x.id());
      return graph::TensorType(*known) == *x ? known : x;
    } catch (const Error&) {
      return x;  // It is a placeholder that is new to the program, or the builder will refuse it.
    }
  }

  Field Elements(const Expr& read) {
    std::vector<Coordinate> coordinates;
    for (const Expr& position : std::span(read.operands()).subspan(1))
      coordinates.push_back({FormulaOf(position, positions_), [&] { return Evaluate(position); }});
    return Read(b_, Known(TensorOf(read)), coordinates, guards_);
  }

  Field Arithmetic(const Expr& node) {
    std::vector<Field> operands;
    for (const Expr& operand : node.operands()) operands.push_back(fields_.at(operand));
    if (node.is(IrNodeTy::Cast)) return Elementwise(b_, "cast", operands, {kDtype(node.type())});
    if (IsLinear(node)) return Elementwise(b_, OpTypeOf(node), operands);
    const AxisList axes = JointAxes(operands);
    for (Field& operand : operands) operand = guards_.Shielded(b_, operand, axes);
    Field result = Elementwise(b_, OpTypeOf(node), operands);
    result.shields = guards_.conditions.size();
    return result;
  }

  /// Adds to the guards that `condition` has this outcome, as simple conditions if it can.
  void Assume(const Expr& condition, bool outcome) {
    std::vector<std::pair<Expr, bool>> pending = {{condition, outcome}};
    for (std::unordered_set<Expr> seen; !pending.empty();) {
      const auto [test, holds] = pending.back();
      pending.pop_back();
      if (!seen.insert(test).second) continue;
      const std::string_view op_type = OpTypeOf(test);
      const bool negates = op_type.ends_with("_not");
      if ((negates || op_type.ends_with(holds ? "_and" : "_or")) &&
          test.operand(0).type().is_bool()) {
        for (const Expr& part : test.operands()) pending.emplace_back(part, holds != negates);
        continue;
      }
      guards_.conditions.push_back({Evaluate(test), holds});
      for (const Dim& fact : FactsFrom(test, holds, positions_)) guards_.facts.push_back(fact);
    }
  }

  Field Selection(const Expr& node) {
    std::vector operands = {Evaluate(node.operand(0))};
    const std::vector<Expr> of_first = Needed(node.operand(1));
    const std::unordered_set<Expr> shared(of_first.begin(), of_first.end());
    for (const Expr& part : Needed(node.operand(2))) {
      if (shared.contains(part)) Evaluate(part);
    }
    for (const bool outcome : {true, false}) {
      const Scope branch(*this);
      Assume(node.operand(0), outcome);
      operands.push_back(Evaluate(node.operand(outcome ? 1 : 2)));
    }
    return Elementwise(b_, "select", operands);
  }

  Field Reduction(const Expr& node) {
    const Scope body_scope(*this);
    AxisList axes;
    Expr body = node.operand(0);
    // An axis whose bounds name another comes after it.
    std::vector<Expr> indices(node.operands().begin() + 1, node.operands().end());
    std::ranges::stable_sort(indices, {}, &Expr::depth);
    for (const Expr& index : indices) {
      axes.push_back(Bind(index));
      if (IsWholeRange(index)) continue;
      const Expression is_within = Expression(index) < compute::Cast(index.operand(1), Int(64));
      body = Select(is_within, body, IdentityOf(node.name(), node.type())).node();
    }
    if (node.name() == "reduce_sum" && body.is(IrNodeTy::Mul) && !fields_.contains(body)) {
      const Field x = Evaluate(body.operand(0));
      const Field y = Evaluate(body.operand(1));
      // A product of two tensors of one shape gains nothing from the tiles of a contraction.
      if (ir::IsSubset(SetOf(axes), SetOf(x.axes) & SetOf(y.axes)) &&
          SetOf(x.axes) != SetOf(y.axes)) {
        const Field left = guards_.Shielded(b_, x, x.axes);
        return Contracted(b_, left, guards_.Shielded(b_, y, y.axes), axes);
      }
    }
    return Reduced(b_, node.name(), Evaluate(body), axes);
  }

  /// Whether the range of `index` has the same length for all values of the other indices.
  bool IsWholeRange(const Expr& index) const {
    const auto bound = [&](size_t i) {
      return FormulaOf(index.operand(i), positions_).value_or(0);
    };
    return (bound(1) - bound(0)).axes() == 0;
  }

  graph::Builder& b_;
  Guards guards_;
  Positions positions_;
  std::unordered_map<Expr, Field> fields_;
  std::vector<Expr> order_;  // The keys of `fields_`, oldest first.
  int nesting_ = 0;
};

}  // namespace
}  // namespace cinn::compute

namespace cinn::frontend {

Variable NetBuilder::Compute(const Shape& shape, const compute::ElementFunction& element) {
  Blaming("compute", [&] { graph::CheckTensorType({Bool(), shape}); });
  compute::Expressions indices;
  for (const Dim& extent : shape) indices.emplace_back(compute::NewIndex(indices.size(), extent));
  const compute::Expression value = element(indices);
  return Blaming("compute", [&] {
    // The ops are gathered apart first, so that an error leaves the program as it was.
    const graph::Program ops = BuildRegion({}, [&](const Variables&) {
      const Variable result = compute::Translation(*this).Result(value, indices);
      const bool is_new = !instructions().empty() && instructions().back()->output() == result;
      return Variables{is_new ? result : Identity(result)};
    });
    for (const graph::Instruction& op : ops.instructions()) AppendInstruction(op);
    return ops.outputs()[0];
  });
}

}  // namespace cinn::frontend
