// Elementwise ops that have attributes or more than two operands.
#include <cmath>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

void SameAsOperand(const Operation& op, Inference& out) { out.results.push_back(*op.inputs[0]); }

Expr IdentityValue(Element& e) { return e.Read(0, e.index); }

void InferCast(const Operation& op, Inference& out) {
  out.Result(op[kDtype], op.inputs[0].shape());
}

Expr CastValue(Element& e) { return Convert(e.Read(0, e.index), e.op[kDtype]); }

void InferBitcast(const Operation& op, Inference& out) {
  const Type from = op.inputs[0].type();
  const Type to = op[kDtype];
  CheckTensorType({to, {}});
  Shape shape = op.inputs[0].shape();
  if (to.bytes() < from.bytes()) shape.emplace_back(from.bytes() / to.bytes());
  if (to.bytes() > from.bytes()) {
    const int pieces = to.bytes() / from.bytes();
    if (shape.empty() || shape.back() != pieces) {
      throw ValueError("expected a last axis of length ", pieces, " to make ", to, ", got ",
                       *op.inputs[0]);
    }
    shape.pop_back();
  }
  out.Result(to, shape);
}

/// The pieces of a wider element lie along the last axis, least significant first.
Expr BitcastValue(Element& e) {
  const Type to = e.op[kDtype];
  const int from_bits = 8 * e.op.inputs[0].type().bytes();
  const Type to_bits = UInt(8 * to.bytes());
  const auto read = [&](const Index& at) {
    const Expr x = e.Read(0, at);
    return x.type().is_bool() ? Cast(x, UInt(8)) : Bitcast(x, UInt(from_bits));
  };
  Index at = e.index;
  Expr bits;
  if (to_bits.bits() == from_bits) {
    bits = read(at);
  } else if (to_bits.bits() < from_bits) {
    at.pop_back();
    bits =
        Cast(read(at) >> Cast((e.index.back() * to_bits.bits()).expr(), UInt(from_bits)), to_bits);
  } else {
    bits = Const(to_bits, 0);
    at.emplace_back(0);
    for (int shift = 0; shift < to_bits.bits(); shift += from_bits, at.back() += 1) {
      bits = bits | (Cast(read(at), to_bits) << shift);
    }
  }
  return to.is_bool() ? Ne(bits, 0) : Bitcast(bits, to);
}

void InferSelect(const Operation& op, Inference& out) {
  Blaming("the condition", [&] { CheckDtype(op.inputs[0].type(), Takes::kBool); });
  const Type type = CommonDtype(std::span(op.inputs).subspan(1), Takes::kAny);
  out.Result(type, BroadcastShape(op.inputs));
}

Expr SelectValue(Element& e) {
  // Reads are numbered as they happen, and C++ leaves the order of arguments open.
  const Expr condition = ReadBroadcast(e, 0);
  const Expr if_true = ReadBroadcast(e, 1);
  return Select(condition, if_true, ReadBroadcast(e, 2));
}

Expr ScaleValue(Element& e) {
  const Type type = e.op.output().type();
  const Expr bias = Widen(Const(type, e.op[kBias]));
  const auto add_bias = [&](const Expr& x) {
    return bias.constant().as<bool>() ? Binary(ArithmeticOn(type, IrNodeTy::Add), x, bias) : x;
  };
  const auto scale = [&](const Expr& x) {
    if (e.op[kScale].as<double>() == 1) return x;
    return Binary(ArithmeticOn(type, IrNodeTy::Mul), x, Widen(Const(type, e.op[kScale])));
  };
  const Expr x = Widen(e.Read(0, e.index));
  return Convert(e.op[kBiasAfterScale] ? add_bias(scale(x)) : scale(add_bias(x)), type);
}

bool ScalesByOne(const Operation& op) {
  const Type type = op.output().type();
  return op[kScale].CastTo(type).as<double>() == 1 && op[kBias].CastTo(type).as<double>() == 0;
}

void InferIsClose(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kAny);
  out.Result(Bool(), BroadcastShape(op.inputs));
}

Expr IsCloseValue(Element& e) {
  const auto read = [&](size_t operand) {
    const Expr x = ReadBroadcast(e, operand);
    return x.type().is_float() ? Widen(x) : Convert(x, Float(64));
  };
  const Expr x = read(0);
  const Expr y = read(1);
  const Expr near = (Abs(x - y) <= e.op[kAtol] + e.op[kRtol] * Abs(y)) & (Abs(y) < INFINITY);
  const Expr close = near | Eq(x, y);
  return e.op[kEqualNan] ? close | (IsNan(x) & IsNan(y)) : close;
}

}  // namespace

void AddElementwise(OpTable& table) {
  table.push_back({.name = "identity",
                   .is_view = true,
                   .is_reshape = true,
                   .infer = SameAsOperand,
                   .value = IdentityValue,
                   .is_identity = Always});
  // A kernel is cut into parts here, so the value is computed once however it is read.
  table.push_back(
      {.name = "store", .is_stored = true, .infer = SameAsOperand, .value = IdentityValue});
  table.push_back({.name = "cast",
                   .attributes = {kDtype()},
                   .infer = InferCast,
                   .value = CastValue,
                   .is_identity = Always});
  table.push_back({.name = "select", .operands = 3, .infer = InferSelect, .value = SelectValue});
  table.push_back({.name = "bitcast_convert",
                   .kind = OpKind::kInjective,
                   .attributes = {kDtype()},
                   .infer = InferBitcast,
                   .value = BitcastValue,
                   .is_identity = Always});
  table.push_back({.name = "scale",
                   .attributes = {kScale(1.0), kBias(0.0), kBiasAfterScale(true)},
                   .infer = SameAsOperand,
                   .value = ScaleValue,
                   .is_identity = ScalesByOne});
  table.push_back({.name = "isclose",
                   .operands = 2,
                   .attributes = {kRtol(1e-5), kAtol(1e-8), kEqualNan(false)},
                   .infer = InferIsClose,
                   .value = IsCloseValue});
}

}  // namespace cinn::graph::ops
