// The product of two matrices that are quantised in blocks along the depth. For M rows, N columns
// and B blocks of S steps, its operands are:
//
//   x [M, B, S]      int8. With nibbles, a block has the factors of the low ones first.
//   x_scales [M, B]  float32
//   x_sums [M, B]    int32, which the zero points multiply: the sum of each block of x.
//   w [N, B, S]      uint8, or [N, B, S / 2] with two nibbles in each byte.
//   w_scales [N, B]  floats
//   w_zeros [N, B]   uint8
#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

enum Operand : uint8_t { kX, kXScales, kXSums, kW, kWScales, kWZeros };

bool HasNibbles(const Operation& op) {
  return op.inputs[kW].shape()[2] != op.inputs[kX].shape()[2];
}

void InferBlockedMatmul(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[kX];
  const Variable& w = op.inputs[kW];
  if (x.rank() != 3 || w.rank() != 3)
    throw ValueError("expected matrices of 3 dimensions, got ", *x, " and ", *w);
  const Dim& blocks = x.shape()[1];
  const auto check = [&](Operand operand, std::string_view role, Type type, const Shape& shape) {
    if (op.inputs[operand].type() != type)
      throw TypeError("expected ", role, " of ", type, ", got ", op.inputs[operand].type());
    CheckShape(role, op.inputs[operand], shape);
  };
  const Dim steps = w.shape()[2] * (HasNibbles(op) ? 2 : 1);
  CheckDtype(op.inputs[kWScales].type(), Takes::kFloats);
  check(kX, "x", Int(8), {x.shape()[0], blocks, steps});
  check(kXScales, "the scales of x", Float(32), {x.shape()[0], blocks});
  check(kXSums, "the sums of x", Int(32), {x.shape()[0], blocks});
  check(kW, "the weights", UInt(8), {w.shape()[0], blocks, w.shape()[2]});
  check(kWScales, "the weights' scales", op.inputs[kWScales].type(), {w.shape()[0], blocks});
  check(kWZeros, "the zero points", UInt(8), {w.shape()[0], blocks});
  out.Result(Float(32), {x.shape()[0], w.shape()[0]});
}

/// The sums within the blocks, as [M, N, B].
Variable BlockSums(Builder& b, const Operation& op) {
  const Variable& x = op.inputs[kX];
  const Variable& w = op.inputs[kW];
  if (!HasNibbles(op)) return IntegerContract(b, x, {0, 2, -1}, w, {1, 2, -1});
  const Variable halves = b.Reshape(x, {x.shape()[0], x.shape()[1], 2, w.shape()[2]});
  return IntegerContract(b, halves, {0, 2, -1, -2}, b.Op("nibbles", {w}), {1, 2, -2, -1});
}

Variables DecomposeBlockedMatmul(Builder& b, const Operation& op) {
  const auto for_each_column = [&](const Variable& y) {
    return b.Reshape(y, {y.shape()[0], 1, y.shape()[1]});
  };
  const Variable excess =
      b.Multiply(for_each_column(op.inputs[kXSums]), b.Cast(op.inputs[kWZeros], Int(32)));
  const Variable sums = b.Cast(b.Subtract(BlockSums(b, op), excess), Float(32));
  const Variable scales =
      b.Multiply(for_each_column(op.inputs[kXScales]), CastTo(b, op.inputs[kWScales], Float(32)));
  return {Contract(b, sums, {0, 1, -1}, scales, {0, 1, -1})};
}

}  // namespace

void AddBlockedMatmul(OpTable& table) {
  table.push_back({.name = "blocked_matmul",
                   .kind = OpKind::kOpaque,
                   .operands = 6,
                   .stays_whole = true,
                   .infer = InferBlockedMatmul,
                   .decompose = DecomposeBlockedMatmul});
}

}  // namespace cinn::graph::ops
