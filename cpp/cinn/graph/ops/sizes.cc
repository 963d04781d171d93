// Ops that give symbols their values as the program runs, or check them.
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

void InferReadSize(const Operation& op, Inference& /*out*/) {
  CheckDtype(op.inputs[0].type(), Takes::kIntegers);
  if (ElementCount(op.inputs[0].shape()) != 1)
    throw ValueError("expected one element, got ", *op.inputs[0]);
  if (op.symbols.size() != 1)
    throw ValueError("expected it to define one symbol, got ", op.symbols.size());
}

}  // namespace

void AddSizes(OpTable& table) {
  // The call fails unless the operand's element is in the range of the symbol.
  table.push_back({.name = "read_size",
                   .kind = OpKind::kOpaque,
                   .defines_symbols = true,
                   .infer = InferReadSize});
  // The call fails if a formula is negative. Each is checked as soon as its symbols have values.
  table.push_back({.name = "require",
                   .kind = OpKind::kOpaque,
                   .operands = 0,
                   .attributes = {kNonNegative(), kMessage(), kIsIndex(false)},
                   .has_effects = true,
                   .infer = [](const Operation&, Inference&) {}});
}

}  // namespace cinn::graph::ops
