#include "cinn/graph/ops/nibbles.h"

#include "cinn/graph/ops/families.h"
#include "cinn/ir/bounds.h"

namespace cinn::graph::ops {
namespace {

Expr Shifted(const Expr& word, const Dim& half) {
  // The node is made unfolded, so that AsNibble finds the same form for a known half.
  return word >> Expr::Make(IrNodeTy::Cast, UInt(32), {(half * 4).expr()});
}

void InferNibbles(const Operation& op, Inference& out) {
  if (op.inputs[0].type() != UInt(8)) throw TypeError("expected uint8, got ", *op.inputs[0]);
  Shape shape = op.inputs[0].shape();
  shape.emplace_back(2);
  out.Result(UInt(8), std::move(shape));
}

// Vectors of bytes have no shifts, and whatever reads the result widens it anyway.
Expr NibblesValue(Element& e) {
  const Expr byte = e.Read(0, {e.index.begin(), e.index.end() - 1});
  return Cast(Shifted(Cast(byte, UInt(32)), e.index.back()) & 0xf, UInt(8));
}

}  // namespace

Expr Nibble::InEachByteOf(const Expr& word) const { return Shifted(word, half) & 0x0f0f0f0f; }

std::optional<Nibble> AsNibble(const Expr& value) {
  if (!value.is(IrNodeTy::Cast) || value.type() != UInt(8)) return {};
  const Expr& masked = value.operand(0);
  if (!masked.is(IrNodeTy::And) || masked.operand(1) != Const(UInt(32), 0xf)) return {};
  const Expr& shifted = masked.operand(0);
  if (!shifted.is(IrNodeTy::Shr)) return {};
  const auto is_cast_of = [&](size_t operand, Type type) {
    const Expr& cast = shifted.operand(operand);
    return cast.is(IrNodeTy::Cast) && cast.operand(0).type() == type;
  };
  if (!is_cast_of(0, UInt(8)) || !is_cast_of(1, Int(64))) return {};
  const std::optional<Dim> half = ExactQuotient(Dim::Of(shifted.operand(1).operand(0)), 4);
  if (!half || !ProvablyWithin(*half, 2)) return {};
  return Nibble{shifted.operand(0).operand(0), *half};
}

void AddNibbles(OpTable& table) {
  table.push_back({.name = "nibbles",
                   .kind = OpKind::kInjective,
                   .is_view = true,
                   .infer = InferNibbles,
                   .value = NibblesValue});
}

}  // namespace cinn::graph::ops
