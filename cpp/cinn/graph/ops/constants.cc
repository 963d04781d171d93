// Ops without operands.
#include <algorithm>
#include <cmath>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

OpDef Source(std::string_view name, Attributes attributes, decltype(OpDef::infer) infer,
             decltype(OpDef::value) value) {
  return {.name = name,
          .operands = 0,
          .attributes = std::move(attributes),
          .is_view = true,
          .infer = std::move(infer),
          .value = std::move(value)};
}

void InferFromShape(const Operation& op, Inference& out) { out.Result(op[kDtype], op[kShape]); }

Expr FillValue(Element& e) { return Const(e.op[kDtype], e.op[kValue]); }

void InferValues(const Operation& op, Inference& out) {
  const Tensor& values = op[kValues];
  if (!values.on_host())
    throw ValueError("expected values on the host, got ", values, " on GPU ", values.device());
  out.Result(values.type(), Shape(values.shape().begin(), values.shape().end()));
}

Expr ValuesValue(Element& e) {
  const Dim offset = Flatten(e.index, e.op.output().shape());
  const Tensor& values = e.op[kValues];
  return values.size() == 1 ? Const(values.type(), values.At(0)) : e.ReadValues(offset);
}

void InferArange(const Operation& op, Inference& out) {
  // Integers keep all 64 bits; floats divide in float64, as NumPy's do.
  const long double span = op[kStop].as<long double>() - op[kStart].as<long double>();
  const bool integers =
      !op[kStart].type().is_float() && !op[kStop].type().is_float() && !op[kStep].type().is_float();
  const long double count =
      std::ceil(integers ? span / op[kStep].as<long double>()
                         : static_cast<double>(span) / op[kStep].as<double>());
  if (!(std::abs(count) < 0x1p62)) {
    throw ValueError("expected a step that is not zero and a length that fits 64 bits, got start ",
                     op[kStart], ", stop ", op[kStop], ", step ", op[kStep]);
  }
  CheckDtype(op[kDtype], Takes::kNumbers);
  out.Result(op[kDtype], {std::max<int64_t>(static_cast<int64_t>(count), 0)});
}

Expr ArangeValue(Element& e) {
  const auto whole = [](Scalar number) {
    return std::trunc(number.as<double>()) == number.as<double>();
  };
  const Type type = e.op[kDtype];
  const Type exact =
      type.is_integer() && whole(e.op[kStart]) && whole(e.op[kStep]) ? Int(64) : Float(64);
  return Convert(
      Const(exact, e.op[kStart]) + Cast(e.index[0].expr(), exact) * Const(exact, e.op[kStep]),
      type);
}

void InferIota(const Operation& op, Inference& out) {
  NormalizeAxis(op[kAxis], std::ssize(op[kShape]));
  InferFromShape(op, out);
}

Expr IotaValue(Element& e) {
  return Convert(e.index[NormalizeAxis(e.op[kAxis], std::ssize(e.index))].expr(), e.op[kDtype]);
}

void InferCount(const Operation& op, Inference& out) {
  ElementCount(op[kShape]);  // Throws if it overflows.
  out.Result(op[kDtype], {});
}

Expr CountValue(Element& e) { return Convert(ElementCount(e.op[kShape]).expr(), e.op[kDtype]); }

}  // namespace

void AddConstants(OpTable& table) {
  table.push_back(
      Source("fill_constant", {kShape(), kValue(0), kDtype()}, InferFromShape, FillValue));
  table.back().is_fill = true;
  table.push_back(Source("assign_value", {kValues()}, InferValues, ValuesValue));
  table.push_back(
      Source("arange", {kStart(0), kStop(0), kStep(1), kDtype()}, InferArange, ArangeValue));
  // Each element is its own position along `axis`.
  table.push_back(Source("iota", {kShape(), kAxis(0), kDtype()}, InferIota, IotaValue));
  // The product of `shape`, as a 0-D tensor. Its factors may be negative.
  table.push_back(Source("element_count", {kShape(), kDtype()}, InferCount, CountValue));
}

}  // namespace cinn::graph::ops
