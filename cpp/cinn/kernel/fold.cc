#include "cinn/kernel/fold.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/index.h"
#include "cinn/kernel/math/expand.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::kernel {
namespace {

using namespace ir;
using enum IrNodeTy;

Error NotKnown() { return {ErrorKind::kNotImplemented, "only a call knows this value"}; }

template <class T>
T As(const Expr& constant) {
  return constant.constant().as<T>();
}

// Instructions on constants.

/// `T` is as wide as any dtype of its kind. The caller wraps or rounds the result, and a float32
/// that is rounded from float64 is what the instruction for float32 gives.
template <class T>
Scalar Arithmetic(IrNodeTy kind, T a, T b) {
  using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;
  switch (kind) {
    case Add: return static_cast<Wrapping>(a) + static_cast<Wrapping>(b);
    case Sub: return static_cast<Wrapping>(a) - static_cast<Wrapping>(b);
    case Mul: return static_cast<Wrapping>(a) * static_cast<Wrapping>(b);
    case Minus: return -static_cast<Wrapping>(a);
    case Div: return a / b;
    case IrNodeTy::Min: return b < a || std::isnan(b) ? b : a;
    case IrNodeTy::Max: return b > a || std::isnan(b) ? b : a;
    case EQ: return a == b;
    case NE: return a != b;
    case LT: return a < b;
    case LE: return a <= b;
    case GT: return a > b;
    case GE: return a >= b;
    default: break;
  }
  if constexpr (std::integral<T>) {
    switch (kind) {
      case IrNodeTy::Mod: return a % b;
      case And: return a & b;
      case Or: return a | b;
      case Xor: return a ^ b;
      case Not: return ~a;
      case Shl: return a << b;
      case Shr: return a >> b;
      default: break;
    }
  }
  throw NotKnown();
}

Scalar OnConstants(IrNodeTy kind, const Expr& a, const Expr& b) {
  if (a.type().is_float()) return Arithmetic(kind, As<double>(a), As<double>(b));
  if (a.type().is_int()) return Arithmetic(kind, As<int64_t>(a), As<int64_t>(b));
  if (a.type().is_bool() && kind == Not) return a.is_false();
  return Arithmetic(kind, As<uint64_t>(a), As<uint64_t>(b));
}

Scalar InstructionOnConstants(Builtin function, const std::vector<Expr>& arguments) {
  const Type type = arguments[0].type();
  const auto x = As<double>(arguments[0]);
  const uint64_t top_bits = static_cast<uint64_t>(arguments[0].payload()) << (64 - type.bits());
  switch (function) {
    case Builtin::kSqrt: return std::sqrt(x);
    case Builtin::kAbs: return std::abs(x);
    case Builtin::kFloor: return std::floor(x);
    case Builtin::kCeil: return std::ceil(x);
    case Builtin::kTrunc: return std::trunc(x);
    case Builtin::kRint: return std::rint(x);
    case Builtin::kClz: return std::min(std::countl_zero(top_bits), type.bits());
    case Builtin::kPopc: return std::popcount(top_bits);
    case Builtin::kMulAdd:
      if (type.bits() == 64) return std::fma(x, As<double>(arguments[1]), As<double>(arguments[2]));
      return std::fma(As<float>(arguments[0]), As<float>(arguments[1]), As<float>(arguments[2]));
    default: throw NotKnown();
  }
}

/// It calls the function that kernels call.
Expr OutOfLine(const Expr& rare, const Expr& a, const Expr& b) {
  const Type lane = rare.type().is_float() ? Float(64) : Int(64);
  const int64_t first = ir::Cast(a, lane).payload();
  const int64_t second = ir::Cast(b, lane).payload();
  const int8_t chosen = 1;
  int64_t result = 0;
  runtime::CallContext context;
  context.rare(&context, static_cast<int32_t>(rare.payload()), 1, &chosen, &first, &second,
               &result);
  context.RaiseIfFailed();
  return ir::Cast(ConstFromBits(lane, result), rare.type());
}

// Arithmetic where an operand is a formula.

Dim AsDim(const Expr& element) {
  if (!element.is_constant()) return Dim::Of(element);
  if (element.type().is_float() || (element.type().is_uint() && As<int64_t>(element) < 0))
    throw NotKnown();
  return As<int64_t>(element);
}

/// `value` as an element of `type`, unless a kernel's integer would wrap where a formula does not.
Expr AsElement(const Dim& value, Type type) {
  if (value.is_constant()) return Const(type, value.constant());
  const bool is_too_large = type.bits() < 64 && !std::in_range<int32_t>(value.constant());
  if (type.bits() < 32 || is_too_large || (type.is_uint() && !ProvablyNonNegative(value)))
    throw NotKnown();
  CheckFormula(value);
  return value.expr();
}

/// The answer, if the comparison has the same one for each sign that `a - b` may have.
bool CompareFormulas(IrNodeTy kind, const Dim& a, const Dim& b) {
  const auto holds = [&](int64_t sign) { return Arithmetic<int64_t>(kind, sign, 0).as<bool>(); };
  const Dim gap = a - b;
  const int64_t lowest = ProvablyAtMost(1, gap) ? 1 : ProvablyAtMost(0, gap) ? 0 : -1;
  const int64_t highest = ProvablyAtMost(gap, -1) ? -1 : ProvablyAtMost(gap, 0) ? 0 : 1;
  for (int64_t sign = lowest; sign < highest; ++sign) {
    if (holds(sign) != holds(highest)) throw NotKnown();
  }
  return holds(highest);
}

Dim OnFormulas(IrNodeTy kind, const Dim& a, const Dim& b) {
  if (IsComparison(kind)) return CompareFormulas(kind, a, b) ? 1 : 0;
  switch (kind) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Minus: return -a;
    case Not: return -1 - a;
    case IrNodeTy::Min: return ir::Min(a, b);
    case IrNodeTy::Max: return ir::Max(a, b);
    default: throw NotKnown();
  }
}

Dim DivideFormulas(Builtin function, const Dim& a, const Dim& b) {
  if (b == 0 || !ProvablyNonNegative(b)) throw NotKnown();
  const auto truncated = [&] { return FloorDiv(ir::Max(a, 0), b) - FloorDiv(ir::Max(-a, 0), b); };
  switch (function) {
    case Builtin::kFloorDivide: return FloorDiv(a, b);
    case Builtin::kRemainder: return ir::Mod(a, b);
    case Builtin::kTruncDivide: return truncated();
    case Builtin::kTruncRemainder: return a - b * truncated();
    default: throw NotKnown();
  }
}

/// A float holds a formula only on its way back to an integer, since its arithmetic rounds.
Expr CallOnFormulas(Builtin function, Type type, const std::vector<Expr>& arguments) {
  switch (function) {
    case Builtin::kFloor:
    case Builtin::kCeil:
    case Builtin::kTrunc:
    case Builtin::kRint:
    case Builtin::kRoundAway: return arguments[0];
    default: break;
  }
  if (type.is_float()) throw NotKnown();
  const Dim a = AsDim(arguments.front());
  const Dim b = AsDim(arguments.back());
  return AsElement(function == Builtin::kProduct ? a * b : DivideFormulas(function, a, b), type);
}

/// A node from Add to Not, on elements of `type`. A unary one gets its operand twice.
Expr Apply(IrNodeTy kind, Type type, const Expr& a, const Expr& b) {
  const Type result = IsComparison(kind) ? Bool() : type;
  if (a.is_constant() && b.is_constant()) return Const(result, OnConstants(kind, a, b));
  if (!type.is_float()) return AsElement(OnFormulas(kind, AsDim(a), AsDim(b)), result);
  // This is the test of range that comes before a cast to an integer.
  if (kind == LT && b.is_constant() && As<double>(b) >= 0x1p31) return True();
  throw NotKnown();
}

Expr Converted(const Expr& element, Type type) {
  return element.is_constant() ? ir::Cast(element, type) : AsElement(Dim::Of(element), type);
}

/// It visits only the operands that a node uses, since the others may be out of range. It recurses
/// by the depth of one op's expression, not by that of a program.
class Folder {
 public:
  Folder(std::span<const Elements> buffers, const ExprMap& bindings)
      : buffers_(buffers), bindings_(bindings) {}

  Expr ValueOf(const Expr& node) {
    if (node.is_constant()) return node;
    if (const auto bound = bindings_.find(node); bound != bindings_.end()) return bound->second;
    if (const auto seen = values_.find(node); seen != values_.end()) return seen->second;
    return values_.emplace(node, Compute(node)).first->second;
  }

 private:
  Expr Compute(const Expr& node) {
    const IrNodeTy kind = node.node_type();
    const auto operand = [&](size_t i) { return ValueOf(node.operand(i)); };
    if (kind >= Add && kind <= Not) {
      const Expr first = operand(0);
      return Apply(kind, node.operand(0).type(), first, ValueOf(node.operands().back()));
    }
    if (kind >= Sum && kind <= IndexMax) return Rebuild(node, Operands(node));
    switch (kind) {
      case IrNodeTy::Var: return node;
      case IndexNegative: return Const(Bool(), CompareFormulas(LT, Dim::Of(operand(0)), 0));
      case IrNodeTy::Select: return Selected(node);
      case IrNodeTy::Cast: return Converted(operand(0), node.type());
      case IrNodeTy::Bitcast: return ir::Bitcast(Constant(node.operand(0)), node.type());
      case IrNodeTy::Call: return Called(node);
      case IrNodeTy::Load: return Loaded(node);
      case IrNodeTy::Reduce: return Reduced(node);
      case After: return Operands(node).back();
      case Rare:
        if (operand(0).is_false()) return operand(1);
        return OutOfLine(node, Constant(node.operand(2)), Constant(node.operand(3)));
      case CheckedIndex: return Checked(node);
      default: throw NotKnown();
    }
  }

  std::vector<Expr> Operands(const Expr& node) {
    std::vector<Expr> operands;
    for (const Expr& operand : node.operands()) operands.push_back(ValueOf(operand));
    return operands;
  }

  Expr Constant(const Expr& node) {
    Expr value = ValueOf(node);
    if (!value.is_constant()) throw NotKnown();
    return value;
  }

  Expr Selected(const Expr& node) {
    const Expr& condition = node.operand(0);
    // An absolute value has a formula even where the sign is not known.
    if (const Expr& x = node.operand(2);
        node.operand(1).is(Minus) && x.type().is_int() && node == ir::Select(x < 0, -x, x)) {
      const Expr negated = ValueOf(node.operand(1));
      return Apply(IrNodeTy::Max, x.type(), ValueOf(x), negated);
    }
    return ValueOf(node.operand(ValueOf(condition).is_true() ? 1 : 2));
  }

  Expr Called(const Expr& node) {
    const Builtin function = BuiltinOf(node);
    const std::vector<Expr> arguments = Operands(node);
    if (function == Builtin::kConvert) return Converted(arguments[0], node.type());
    if (!std::ranges::all_of(arguments, &Expr::is_constant))
      return CallOnFormulas(function, node.type(), arguments);
    if (IsInstruction(function))
      return Const(node.type(), InstructionOnConstants(function, arguments));
    Expr expansion = ir::Call(function, arguments);
    math::Expand(std::span(&expansion, 1), {.fuses_multiply_add = true});
    if (IsCall(expansion, function)) throw NotKnown();
    return ValueOf(expansion);
  }

  Expr Loaded(const Expr& node) {
    if (ValueOf(node.operand(1)).is_false()) return Const(node.type(), 0);
    const Elements& elements = buffers_[node.payload()];
    const int64_t offset = Constant(node.operand(0)).payload();
    if (offset < 0 || offset >= std::ssize(elements)) throw NotKnown();
    return elements[offset];
  }

  Expr Checked(const Expr& node) {
    Expr expansion = node;
    math::Expand(std::span(&expansion, 1), {});
    return ValueOf(expansion);
  }

  Expr Reduced(const Expr& node) {
    const std::span axes = std::span(node.operands()).subspan(1);
    Shape extents;
    for (const Expr& axis : axes) extents.push_back(Dim::Of(Constant(axis.operand(0))));
    const int64_t count = ElementCount(extents).constant();
    const IrNodeTy combiner = CombinerOf(node);
    // No formula can be compared with the identity of a minimum or a maximum.
    const bool is_extreme = combiner == IrNodeTy::Min || combiner == IrNodeTy::Max;
    Expr total = Identity(combiner, node.type());
    ExprMap bindings = bindings_;
    for (int64_t step = 0; step < count; ++step) {
      const Index index = Unflatten(step, extents);
      for (size_t i = 0; i < axes.size(); ++i) bindings[axes[i]] = index[i].expr();
      const Expr term = Fold(node.operand(0), buffers_, bindings);
      total = is_extreme && step == 0 ? term : Apply(combiner, node.type(), total, term);
    }
    return total;
  }

  std::span<const Elements> buffers_;
  const ExprMap& bindings_;
  ExprMap values_;
};

}  // namespace

Expr Fold(const Expr& expr, std::span<const Elements> buffers, const ExprMap& bindings) {
  return Folder(buffers, bindings).ValueOf(expr);
}

}  // namespace cinn::kernel
