// The folds that need no kernel. compiler/const_propagate.cc has the others.
#include <cmath>

#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace frontend::attr;
using frontend::ops::Fill;

/// Rounds and wraps where the op does.
template <class Number>
Scalar Scaled(const Operation& op, Scalar x) {
  const Type type = op.output().type();
  const auto rounded = [&](Number number) {
    return Scalar(number).CastTo(common::ComputeType(type)).as<Number>();
  };
  const auto scale = op[kScale].CastTo(type).as<Number>();
  const auto bias = op[kBias].CastTo(type).as<Number>();
  if (bias == 0) return rounded(x.as<Number>() * scale);
  return op[kBiasAfterScale] ? rounded(rounded(x.as<Number>() * scale) + bias)
                             : rounded(rounded(x.as<Number>() + bias) * scale);
}

/// What `op` makes of an operand that is `x` everywhere, but for the conversion to its dtype.
std::optional<Scalar> Evaluate(const Operation& op, Scalar x) {
  const std::string_view name = op.op_type();
  const Type type = op.inputs[0].type();
  if (name == "cast") return x;
  if (name == "scale") return type.is_float() ? Scaled<double>(op, x) : Scaled<uint64_t>(op, x);
  if (name == "log") return std::log(x.as<double>());
  if (name == "tanh") return std::tanh(x.as<double>());
  if (name != "abs") return {};
  if (type.is_float()) return std::abs(x.as<double>());
  return x.as<double>() < 0 ? Scalar(0 - x.as<uint64_t>()) : x;
}

/// The fill that is the only operand of `op`, or null.
const Operation* FillUnder(const Rewriter& b, const Operation& op) {
  const Operation* producer = op.inputs.size() == 1 ? b.Producer(op.inputs[0]) : nullptr;
  return producer != nullptr && IsFill(*producer) ? producer : nullptr;
}

Variables FillsFor(Rewriter& b, const Operation& op, Scalar value) {
  Variables fills;
  for (const Variable& result : op.outputs)
    fills.push_back(Fill(b, result.shape(), value, result.type()));
  return fills;
}

Variables ReshapedValues(Rewriter& b, const Operation& op) {
  const Operation* constant = b.Producer(op.inputs[0], "assign_value");
  if (constant == nullptr) return {};
  std::vector<int64_t> shape;
  for (const Dim& extent : op.output().shape()) {
    if (!extent.is_constant()) return {};
    shape.push_back(extent.constant());
  }
  const Tensor& values = (*constant)[kValues];
  return b.Again(*constant, {}, {kValues({values.type(), shape, values.data(), values.owner()})});
}

}  // namespace

Program ConstantFolding(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (const Operation* fill = FillUnder(b, op); fill != nullptr && op.def->is_view)
      return FillsFor(b, op, (*fill)[kValue]);
    return IsReshape(op) ? ReshapedValues(b, op) : Variables{};
  });
}

Program FillConstantRewriter(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    const Operation* fill = FillUnder(b, op);
    if (fill == nullptr) return {};
    if (op.def->is_view) return FillsFor(b, op, (*fill)[kValue]);
    const std::optional<Scalar> value = Evaluate(op, (*fill)[kValue].CastTo((*fill)[kDtype]));
    return value ? FillsFor(b, op, value->CastTo(op.output().type())) : Variables{};
  });
}

}  // namespace cinn::pass
