#include <algorithm>
#include <cstring>

#include "cinn/graph/text_form.h"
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
  if (IsFill(op)) return Str(*op.output(), op[frontend::attr::kValue].ToBits(op.output().type()));
  if (IsReshape(op)) return Str(*op.output(), Quote(op.inputs[0].id()));
  Variables operands = op.inputs;
  if (Commutes(op)) std::ranges::sort(operands, {}, &Variable::id);
  std::string key(op.op_type());
  for (const Variable& operand : operands) key += Quote(operand.id());
  for (const frontend::Attribute& attribute : op.attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) {
      key += Str(";", contents.NameOf(*tensor));
    } else {
      key += Str(";", frontend::AttrStr(attribute.value));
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
  return Share(program, fetched, IsFill);
}

}  // namespace cinn::pass
