#include "cinn/graph/ops/families.h"

#include <algorithm>
#include <numeric>

namespace cinn::graph::ops {

const OpTable* NewTable(std::initializer_list<void (*)(OpTable&)> families) {
  auto* table = new OpTable;
  for (const auto add : families) add(*table);
  return table;
}

void CheckDtype(Type type, Takes takes) {
  const auto demand = [&](bool satisfied, std::string_view wanted) {
    if (!satisfied) throw TypeError("expected ", wanted, " dtype, got ", type);
  };
  switch (takes) {
    case Takes::kAny: return;
    case Takes::kNumbers: return demand(!type.is_bool(), "a numeric");
    case Takes::kFloats: return demand(type.is_float(), "a floating-point");
    case Takes::kIntegers: return demand(type.is_integer(), "an integer");
    case Takes::kIntegersOrBool: return demand(!type.is_float(), "an integer or bool");
    case Takes::kBytes: return demand(type.is_integer() && type.bits() == 8, "an 8-bit integer");
    case Takes::kBool: return demand(type.is_bool(), "the bool");
  }
}

Type CommonDtype(std::span<const Variable> operands, Takes takes) {
  if (operands.empty()) throw ValueError("expected at least one operand, got none");
  const Type type = operands[0].type();
  for (const Variable& operand : operands) {
    if (operand.type() != type) {
      throw TypeError("expected operands of one dtype, got ", type, " and ", operand.type(),
                      "; cast one of them");
    }
  }
  CheckDtype(type, takes);
  return type;
}

void CheckIndexDtype(const Variable& index) {
  Blaming("the index", [&] { CheckDtype(index.type(), Takes::kIntegers); });
}

void CheckShape(std::string_view role, const Variable& operand, const Shape& wanted) {
  if (operand.shape() == wanted) return;
  throw ValueError("expected ", role, " of shape ", ListStr(wanted), ", got ", *operand);
}

void CheckChoice(const Operation& op, AttrKey<std::string> key,
                 std::initializer_list<std::string_view> choices) {
  if (std::ranges::count(choices, op[key]) != 0) return;
  const std::span all(choices.begin(), choices.size());
  throw ValueError("expected the ", key.name, " ", Join(all.first(all.size() - 1), ", ", Quote),
                   " or ", Quote(all.back()), ", got ", Quote(op[key]));
}

int64_t NormalizeAxis(int64_t axis, int64_t rank) {
  if (rank == 0)
    throw Error(ErrorKind::kAxis, Str("expected a tensor with an axis ", axis, ", got a 0-D one"));
  if (axis < -rank || axis >= rank) {
    throw Error(ErrorKind::kAxis, Str("expected an axis in [", -rank, ", ", rank, "), got ", axis));
  }
  return axis < 0 ? axis + rank : axis;
}

Ints NormalizeAxes(const Ints& axes, int64_t rank) {
  Ints normalized;
  for (const int64_t axis : axes) {
    normalized.push_back(NormalizeAxis(axis, rank));
    if (std::ranges::count(normalized, normalized.back()) > 1) {
      throw ValueError("expected distinct axes, got ", ListStr(axes));
    }
  }
  return normalized;
}

Ints AxisRange(int64_t first, int64_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Ints Alignment(const Variable& operand, int64_t rank, int64_t axis) {
  const int64_t spare = rank - operand.rank();
  return AxisRange(axis == -1 || spare == 0 ? spare : axis, operand.rank());
}

Shape BroadcastShape(std::span<const Variable> operands, int64_t axis) {
  const int64_t rank = std::ranges::max_element(operands, {}, &Variable::rank)->rank();
  const int64_t spare = rank - std::ranges::min_element(operands, {}, &Variable::rank)->rank();
  if (axis < -1 || axis > spare) {
    throw Error(ErrorKind::kAxis, Str("expected axis -1 or one in [0, ", spare, "], got ", axis));
  }
  Shape shape(rank, 1);
  for (const Variable& operand : operands) {
    const Ints alignment = Alignment(operand, rank, axis);
    for (size_t d = 0; d < alignment.size(); ++d) {
      const Dim& extent = operand.shape()[d];
      Dim& wanted = shape[alignment[d]];
      if (wanted == 1) wanted = extent;
      if (extent == 1 || extent == wanted) continue;
      throw ValueError(
          "expected shapes that broadcast, got ",
          Join(operands, " and ", [](const Variable& v) { return ListStr(v.shape()); }),
          axis == -1 ? "" : Str(" with axis=", axis));
    }
  }
  return shape;
}

Expr ReadBroadcast(Element& element, size_t operand, int64_t axis) {
  Index at;
  for (const int64_t d : Alignment(element.op.inputs[operand], std::ssize(element.index), axis)) {
    at.push_back(element.index[d]);
  }
  return element.Read(operand, at);
}

IrNodeTy ArithmeticOn(Type type, IrNodeTy kind) {
  if (!type.is_bool()) return kind;
  if (kind == IrNodeTy::Add || kind == IrNodeTy::Max) return IrNodeTy::Or;
  return kind == IrNodeTy::Mul || kind == IrNodeTy::Min ? IrNodeTy::And : kind;
}

Variable Fill(Builder& b, Shape shape, Scalar value, Type type) {
  return b.Op("fill_constant", {}, {kShape(std::move(shape)), kValue(value), kDtype(type)});
}

Variable CastTo(Builder& b, const Variable& x, Type type) {
  return x.type() == type ? x : b.Cast(x, type);
}

Variable Widened(Builder& b, const Variable& x) {
  return CastTo(b, x, common::ComputeType(x.type()));
}

Variable Sliced(Builder& b, const Variable& x, int64_t axis, const Dim& start, const Dim& end) {
  return b.Op("slice", {x}, {kAxes({axis}), kStarts({start}), kEnds({end})});
}

Variable Stored(Builder& b, const Variable& x) { return b.Op("store", {x}); }

}  // namespace cinn::graph::ops
