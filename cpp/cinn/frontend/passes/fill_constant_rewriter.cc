#include <cmath>

#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {
namespace {

using namespace attr;
using pass::Rewriter;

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

}  // namespace

Program FillConstantRewriter(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    const Operation* fill = op.inputs.size() == 1 ? b.Producer(op.inputs[0]) : nullptr;
    if (fill == nullptr || !fill->def->is_fill) return {};
    const Scalar x = (*fill)[kValue].CastTo((*fill)[kDtype]);
    const std::optional<Scalar> value = op.def->is_view ? (*fill)[kValue] : Evaluate(op, x);
    if (!value) return {};
    Variables fills;
    for (const Variable& y : op.outputs)
      fills.push_back(
          ops::Fill(b, y.shape(), op.def->is_view ? *value : value->CastTo(y.type()), y.type()));
    return fills;
  });
}

}  // namespace cinn::frontend
