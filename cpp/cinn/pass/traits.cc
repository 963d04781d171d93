#include "cinn/pass/traits.h"

#include <algorithm>

#include "cinn/graph/ops/binary.h"
#include "cinn/graph/ops/families.h"

namespace cinn::pass {

using namespace graph;
using namespace graph::attr;

bool IsOneOf(const Operation& op, std::initializer_list<std::string_view> op_types) {
  return std::ranges::count(op_types, op.op_type()) != 0;
}

bool HasOneOf(const Program& program, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(program.instructions(),
                             [&](const Instruction& op) { return IsOneOf(*op, op_types); });
}

bool IsPure(const Operation& op) {
  return !op.has_effects() && !op.def->is_random && op.regions.empty();
}

bool IsPointwise(const Operation& op) {
  return op.def->kind == OpKind::kElementwise && !op.inputs.empty() && op.outputs.size() == 1 &&
         (!op.def->is_view || op.def == &FindOp("identity"));
}

Ints AlignmentIn(const Operation& op, const Variable& operand) {
  return ops::Alignment(operand, op.output().rank(), ops::IsBinary(op) ? op[kAxis] : -1);
}

double EstimatedSize(const graph::Variable& value) { return Estimate(ElementCount(value.shape())); }

}  // namespace cinn::pass
