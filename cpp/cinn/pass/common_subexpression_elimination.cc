#include <algorithm>
#include <cstring>

#include "cinn/graph/text_form.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

/// Names tensors by their contents. Weights are large, and mostly differ in their first bytes.
class Contents {
 public:
  std::string NameOf(const Tensor& tensor) {
    constexpr int64_t kHeadBytes = 256;
    const std::string head = Str(tensor, std::string_view(static_cast<const char*>(tensor.data()),
                                                          std::min(tensor.bytes(), kHeadBytes)));
    std::vector<Tensor>& alike = by_head_[head];
    const auto equal = std::ranges::find_if(alike, [&](const Tensor& other) {
      return tensor.bytes() <= kHeadBytes ||
             std::memcmp(tensor.data(), other.data(), tensor.bytes()) == 0;
    });
    const auto number = equal - alike.begin();
    if (equal == alike.end()) alike.push_back(tensor);
    return Str(number, ":", head);
  }

 private:
  std::unordered_map<std::string, std::vector<Tensor>> by_head_;
};

/// Equal for two ops only if they compute the same.
std::string KeyOf(const Operation& op, Contents& contents) {
  if (op.def->is_fill) return Str(*op.output(), op[graph::attr::kValue].ToBits(op.output().type()));
  if (op.def->is_reshape) return Str(*op.output(), Quote(op.inputs[0].id()));
  Variables operands = op.inputs;
  if (op.def->is_commutative) std::ranges::sort(operands, {}, &Variable::id);
  std::string key(op.op_type());
  for (const Variable& operand : operands) key += Quote(operand.id());
  for (const graph::Attribute& attribute : op.attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) {
      key += Str(";", contents.NameOf(*tensor));
    } else {
      key += Str(";", graph::AttrStr(attribute.value));
    }
  }
  return key;
}

Program Share(const Program& program, const IdSet& fetched, bool (*chosen)(const Operation&)) {
  std::unordered_map<std::string, Variables> seen;
  Contents contents;
  return Rewriter::Run(program, fetched, [&](Rewriter&, const Operation& op) -> Variables {
    if (!chosen(op)) return {};
    const auto [first, is_new] = seen.try_emplace(KeyOf(op, contents), op.outputs);
    return is_new ? Variables{} : first->second;
  });
}

}  // namespace

Program CommonSubexpressionElimination(const Program& program, const IdSet& fetched) {
  return Share(program, fetched, IsPure);
}

Program FillConstantFolding(const Program& program, const IdSet& fetched) {
  return Share(program, fetched, [](const Operation& op) { return op.def->is_fill; });
}

}  // namespace cinn::pass
