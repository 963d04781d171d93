#include <algorithm>

#include "cinn/frontend/text_form.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

/// Not max and min, whose order decides between 0.0 and -0.0.
bool Commutes(const Operation& op) {
  return IsOneOf(op, {"elementwise_add", "elementwise_mul", "equal", "not_equal", "logical_and",
                      "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"});
}

/// Equal for two ops only if they compute the same.
std::string KeyOf(const Operation& op) {
  if (IsFill(op)) return Str(*op.output(), op[frontend::attr::kValue].ToBits(op.output().type()));
  if (IsReshape(op)) return Str(*op.output(), Quote(op.inputs[0].id()));
  Variables operands = op.inputs;
  if (Commutes(op)) std::ranges::sort(operands, {}, &Variable::id);
  std::string key(op.op_type());
  for (const Variable& operand : operands) key += Quote(operand.id());
  for (const frontend::Attribute& attribute : op.attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) {
      key += Str(";", *tensor,
                 std::string_view(static_cast<const char*>(tensor->data()), tensor->bytes()));
    } else {
      key += Str(";", frontend::AttrStr(attribute.value));
    }
  }
  return key;
}

Program Share(const Program& program, const IdSet& fetched, bool (*chosen)(const Operation&)) {
  std::unordered_map<std::string, Variables> seen;
  return Rewriter::Run(program, fetched, [&](Rewriter&, const Operation& op) -> Variables {
    if (!chosen(op)) return {};
    const auto [first, is_new] = seen.try_emplace(KeyOf(op), op.outputs);
    return is_new ? Variables{} : first->second;
  });
}

}  // namespace

Program CommonSubexpressionElimination(const Program& program, const IdSet& fetched) {
  return Share(program, fetched, IsPure);
}

Program FillConstantFolding(const Program& program, const IdSet& fetched) {
  return Share(program, fetched, IsFill);
}

}  // namespace cinn::pass
