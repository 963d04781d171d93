#include "cinn/pass/known_values.h"

namespace cinn::pass {

using namespace graph::attr;

const Operation* ConstantUnder(const Rewriter& b, const Variable& x,
                               bool (*passes)(const Operation&)) {
  const Operation* op = b.Producer(x);
  while (op != nullptr && passes(*op)) op = b.Producer(op->inputs[0]);
  return op != nullptr && (op->def->is_fill || op->op_type() == "assign_value") ? op : nullptr;
}

Numbers ElementsOf(const Rewriter& b, const Variable& x) {
  const Operation* op =
      ConstantUnder(b, x, [](const Operation& view) { return view.def->is_reshape; });
  const Dim count = ElementCount(x.shape());
  Numbers numbers(op != nullptr && count.is_constant() ? count.constant() : 0);
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] =
        (op->def->is_fill ? (*op)[kValue].CastTo(x.type()) : (*op)[kValues].At(i)).as<double>();
  return numbers;
}

}  // namespace cinn::pass
