#include "cinn/frontend/text_form.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

namespace {

/// Equal for two ops exactly when they compute the same.
std::string KeyOf(const Operation& op) {
  std::string key(op.op_type());
  for (const Variable& input : op.inputs) key += Quote(input.id());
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

}  // namespace

Program CommonSubexpressionElimination(const Program& program, const IdSet& fetched) {
  std::unordered_map<std::string, Variables> seen;
  return Rewriter::Run(program, fetched, [&](Rewriter&, const Operation& op) -> Variables {
    if (op.def->has_effects) return {};
    const auto [first, is_new] = seen.try_emplace(KeyOf(op), op.outputs);
    return is_new ? Variables{} : first->second;
  });
}

}  // namespace cinn::pass
