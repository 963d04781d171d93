#include "cinn/frontend/compute/expression.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "cinn/frontend/compute/nodes.h"
#include "cinn/graph/op.h"
#include "cinn/ir/walk.h"

namespace cinn::compute {
namespace {

using ir::Expr;
using ir::IrNodeTy;

// The payloads of nodes that are no leaves. Those of ir/build.h have 0.
constexpr int64_t kTyped = 1;
constexpr int64_t kWeak = 2;

using Spelling = std::pair<IrNodeTy, std::string_view>;
/// The ops that keep a node kind of their own, so that they print as operators.
constexpr std::array<Spelling, 12> kOperators = {{{IrNodeTy::Add, "elementwise_add"},
                                                  {IrNodeTy::Sub, "subtract"},
                                                  {IrNodeTy::Mul, "elementwise_mul"},
                                                  {IrNodeTy::Div, "divide"},
                                                  {IrNodeTy::Mod, "mod"},
                                                  {IrNodeTy::EQ, "equal"},
                                                  {IrNodeTy::NE, "not_equal"},
                                                  {IrNodeTy::LT, "less_than"},
                                                  {IrNodeTy::LE, "less_equal"},
                                                  {IrNodeTy::GT, "greater_than"},
                                                  {IrNodeTy::GE, "greater_equal"},
                                                  {IrNodeTy::Minus, "negative"}}};

Expr MakeNode(std::string_view op_type, Type type, std::vector<Expr> operands, bool is_weak) {
  const auto* found = std::ranges::find(kOperators, op_type, &Spelling::second);
  const bool is_call = found == kOperators.end();
  return Expr::Make(is_call ? IrNodeTy::Call : found->first, type, std::move(operands),
                    is_weak ? kWeak : kTyped, std::string(is_call ? op_type : ""));
}

/// The dtype that the op gives for operands of these, or the op's own error.
Type ResultType(const graph::OpDef& def, const std::vector<Type>& types) {
  graph::Operation op{.def = &def, .attributes = def.attributes};
  for (const Type type : types) op.inputs.emplace_back(graph::TensorType{type, {}}, "element");
  return Infer(op).results.at(0).type;
}

Expr Converted(const Expression& x, Type type, bool is_weak) {
  const Expr& node = x.node();
  if (node.is_constant()) return ir::Cast(node, type);
  if (x.type() == type) return node;
  // A choice between two numbers is made in the dtype that is wanted, and not in 64 bits.
  if (OpTypeOf(node) == "select" && node.operand(1).is_constant() && node.operand(2).is_constant())
    return MakeNode(
        "select", type,
        {node.operand(0), ir::Cast(node.operand(1), type), ir::Cast(node.operand(2), type)},
        is_weak);
  return Expr::Make(IrNodeTy::Cast, type, {node}, is_weak ? kWeak : kTyped);
}

/// The widest of the weak operands' types, or a wider one if the op takes none of that type.
Type WeakType(const graph::OpDef& def, std::span<const Expression> operands) {
  Type type = Bool();
  for (const Expression& operand : operands) {
    if (!type.is_float() && !operand.type().is_bool()) type = operand.type();
  }
  const bool is_logic = def.name.starts_with("bitwise_") || def.name.starts_with("logical_");
  if (def.name == "select" || is_logic) return type;
  if (type.is_bool()) type = Int(64);  // As in Python, True + True is 2.
  try {
    ResultType(def, std::vector(operands.size(), type));
    return type;
  } catch (const Error&) {
    return def.name.ends_with("_shift") ? type : Float(64);
  }
}

/// The dtype that the weak ones of `operands` take beside an element of `type`.
Type TypeBeside(Type type, std::span<const Expression> operands) {
  for (const Expression& operand : operands) {
    if (!operand.is_weak() || operand.type().is_bool() || type.is_float()) continue;
    if (operand.type().is_float() || type.is_bool()) {
      throw TypeError("expected operands of one dtype, got ", type, " and ",
                      operand.type().is_float() ? "a float" : "an integer", ": cast one of them");
    }
    // An index may be too large for a narrower integer.
    if (!operand.node().is_constant()) return type.bits() < 64 ? Int(64) : type;
    const Scalar number = operand.node().constant();
    if (number.CastTo(type).as<long double>() != number.as<long double>())
      throw TypeError("expected a number that ", type, " holds, got ", number);
  }
  return type;
}

Expr MakeIndex(Expr start, Expr stop, int64_t serial, std::string name) {
  return Expr::Make(IrNodeTy::Var, Int(64), {std::move(start), std::move(stop)}, serial,
                    std::move(name));
}

void CheckInteger(std::string_view role, const Expression& x) {
  if (x.type().is_integer()) return;
  throw TypeError("expected an integer as ", role, ", got ", x.type(),
                  x.is_weak() && x.type().is_float() ? ". In Python, // divides indices" : "");
}

}  // namespace

bool IsOfAnElement(const Expr& node) {
  if (node.is(IrNodeTy::Call)) return !node.name().empty();
  return IsIndex(node) || (!OpTypeOf(node).empty() && node.payload() != 0);
}

std::string_view OpTypeOf(const Expr& node) {
  if (node.is(IrNodeTy::Call)) return node.name();
  // The remainder of plain expressions has the dividend's sign.
  return node.is(IrNodeTy::Mod) && node.payload() == 0 ? "fmod" : OpTypeOf(node.node_type());
}

std::string_view OpTypeOf(IrNodeTy kind) {
  if (kind == IrNodeTy::Cast) return "cast";
  // These are calls between elements, since a Rewrite would drop an And's payload.
  if (kind == IrNodeTy::And) return "bitwise_and";
  if (kind == IrNodeTy::Or) return "bitwise_or";
  const auto* found = std::ranges::find(kOperators, kind, &Spelling::first);
  return found == kOperators.end() ? "" : found->second;
}

graph::Variable TensorOf(const Expr& read) {
  const Expr& tensor = read.operand(0);
  Shape shape;
  for (const Expr& extent : tensor.operand(0).operands()) shape.push_back(Dim::Of(extent));
  graph::Variable x({read.type(), shape}, tensor.name());
  x->is_input = tensor.payload() != 0;
  return x;
}

Expr NewIndex(size_t axis, const Dim& extent) {
  // Reductions number their indices by depth, which is an int.
  static std::atomic<int64_t> serial = int64_t{1} << 32;
  return MakeIndex(Expression(0).node(), Expression(extent).node(), serial++, Str("i", axis));
}

Expression::Expression(Scalar number) {
  const bool is_signed = number.type().is_integer() && number.as<long double>() < 0x1p63L;
  node_ = ir::Const(is_signed ? Int(64) : number.type(), number);
}

Expression::Expression(const Dim& size)
    : node_(size.is_constant() ? size.expr() : MakeNode(kSize, Int(64), {size.expr()}, true)) {}

Expression::Expression(const graph::Variable& x) : is_weak_(false) {
  if (x.defined() && ElementCount(x.shape()) != 1)
    throw TypeError("expected one element, got all of ", Quote(x.id()), ", which is ", *x);
  node_ = At(x, Expressions(x.defined() ? x.rank() : 0, 0)).node();
}

Expression::Expression(Expr node) : node_(std::move(node)) {
  if (!node_.defined() || !node_.type().is_dtype())
    throw TypeError("expected an expression with a dtype, got ", node_);
  is_weak_ = IsIndex(node_) || (IsOfAnElement(node_) && node_.payload() == kWeak);
}

Type Expression::type() const { return IsIndex(node_) ? Int(64) : node_.type(); }

Expression Apply(std::string_view op_type, Expressions operands) {
  const graph::OpDef& def = graph::FindOp(op_type);
  if (def.kind != graph::OpKind::kElementwise || def.operands != std::ssize(operands) ||
      operands.empty()) {
    throw ValueError("expected an elementwise op of ", operands.size(), " operands, got ", op_type);
  }
  // A condition has no part in the dtype.
  const size_t first = op_type == "select" ? 1 : 0;
  const std::span values = std::span(operands).subspan(first);
  const auto typed = std::ranges::find(values, false, &Expression::is_weak);
  const bool is_weak = typed == values.end();
  const Type common = Blaming(
      op_type, [&] { return is_weak ? WeakType(def, values) : TypeBeside(typed->type(), values); });
  std::vector<Expr> nodes;
  std::vector<Type> types;
  for (const Expression& operand : operands) {
    const bool converts =
        nodes.size() >= first && (operand.is_weak() || operand.type() == typed->type());
    nodes.push_back(converts ? Converted(operand, common, is_weak) : operand.node());
    types.push_back(converts ? common : operand.type());
  }
  const Type type = ResultType(def, types);
  return MakeNode(op_type, type, std::move(nodes), is_weak || type != common);
}

Expression At(const graph::Variable& x, const Expressions& positions) {
  if (!x.defined()) throw ValueError("expected a variable to read, got an empty handle");
  return Blaming(Str("a read of ", Quote(x.id())), [&] {
    if (x.type().is_complex()) throw TypeError("expected real numbers, got ", x.type());
    if (std::ssize(positions) != x.rank())
      throw IndexError("expected a position for each axis of ", *x, ", got ", positions.size());
    std::vector<Expr> extents;
    for (const Dim& extent : x.shape()) extents.push_back(extent.expr());
    const Expr shape = Expr::Make(IrNodeTy::Call, Int(64), std::move(extents), 0, "shape");
    std::vector operands = {
        Expr::Make(IrNodeTy::Var, x.type(), {shape}, x->is_input ? 1 : 0, x.id())};
    for (const Expression& position : positions) {
      CheckInteger("a position", position);
      operands.push_back(position.node());
    }
    return MakeNode(kRead, x.type(), std::move(operands), false);
  });
}

Expression Cast(const Expression& x, Type type) {
  if (!type.is_dtype()) throw TypeError("cast: expected a real dtype, got ", type);
  if (x.type() != type || !x.is_weak() || x.node().is_constant()) return Converted(x, type, false);
  return Expr::Make(IrNodeTy::Cast, type, {x.node()}, kTyped);
}

Expression ReduceAxis(const Expression& start, const Expression& stop, std::string name) {
  for (const Expression& bound : {start, stop}) CheckInteger("the bound of an axis", bound);
  return MakeIndex(start.node(), stop.node(), 0, std::move(name));
}

Expression Reduce(std::string_view op_type, const Expression& body, const Expressions& axes) {
  const graph::OpDef& def = graph::FindOp(op_type);
  if (def.kind != graph::OpKind::kReduce || !op_type.starts_with("reduce_"))
    throw ValueError("expected a reduction, got ", op_type);
  if (axes.empty()) throw ValueError(op_type, ": expected an axis to reduce over, got none");
  const bool counts = body.type().is_bool() && op_type == "reduce_sum";
  const Type type = ResultType(def, {counts ? Int(64) : body.type()});
  std::vector operands = {Converted(body, type, body.is_weak())};
  int depth = operands[0].depth();
  for (const Expression& axis : axes) {
    if (!IsIndex(axis.node()))
      throw TypeError(op_type, ": expected an axis with bounds, as Var(extent, name) makes");
    if (std::ranges::count(std::span(operands).subspan(1), axis.node()) != 0)
      throw ValueError(op_type, ": expected each axis once, got ", axis.node(), " twice");
    operands.push_back(axis.node());
    depth = std::max(depth, axis.node().depth());
  }
  // The indices get a number that no reduction within has, so the same axis can serve in both.
  for (size_t i = 1; i < operands.size(); ++i) {
    const Expr axis = operands[i];
    Rewrite(operands,
            {{axis, MakeIndex(axis.operand(0), axis.operand(1), depth + 1, axis.name())}});
  }
  return MakeNode(op_type, type, std::move(operands), body.is_weak());
}

}  // namespace cinn::compute
