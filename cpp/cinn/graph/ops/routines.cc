#include "cinn/graph/ops/routines.h"

#include <algorithm>
#include <limits>

#include "cinn/graph/ops/placement.h"

namespace cinn::graph::ops {

OpDef Routine(std::string_view name, int operands, Attributes attributes,
              decltype(OpDef::infer) infer, decltype(OpDef::decompose) decompose) {
  return {.name = name,
          .kind = OpKind::kOpaque,
          .operands = operands,
          .attributes = std::move(attributes),
          .hides_routine = decompose != nullptr,
          .infer = std::move(infer),
          .decompose = std::move(decompose)};
}

int64_t WorkingAxis(const Operation& op) {
  return NormalizeAxis(op[kAxis], std::max<int64_t>(std::ssize(ShapeAsSeen(op)), 1));
}

void RequireSortable(const Dim& length, Inference& out) {
  out.Require(std::numeric_limits<int32_t>::max() - length,
              Str("expected fewer than 2**31 positions to put in order, got ", length));
}

Variable AsPositions(Builder& b, Variable index) {
  if (index.type() == UInt(64))
    index = b.Min(index, Fill(b, {}, std::numeric_limits<int64_t>::max(), UInt(64)));
  return CastTo(b, index, Int(64));
}

Type SummingType(Type type) {
  if (type.is_bool()) return Int(64);  // No count of true values wraps to false.
  return type.is_integer() && type.bits() < 32 ? Int(32) : common::ComputeType(type);
}

void CheckIsSummingType(Type type) {
  if (type != SummingType(type)) throw TypeError("expected a dtype of 32 or 64 bits, got ", type);
}

}  // namespace cinn::graph::ops
