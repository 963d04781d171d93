// Expands a group's composite ops, and cuts it where they store a value.
#include <algorithm>

#include "cinn/graph/op.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/passes.h"

namespace cinn::kernel {
namespace {

using graph::Instruction;
using graph::Operation;
using graph::Variable;
using graph::Variables;

/// Bounds the depth of recursion, also where one op expands into very many.
constexpr size_t kMaxPrimitives = 4096;

std::vector<Instruction> WithoutComposites(std::span<const Instruction> ops,
                                           const Variables& outputs) {
  const auto is_composite = [](const Operation& op) { return !op.def->value; };
  if (std::ranges::none_of(ops, [&](const Instruction& op) { return is_composite(*op); }))
    return {ops.begin(), ops.end()};
  Variables operands;
  for (const Instruction& op : ops)
    operands.insert(operands.end(), op->inputs.begin(), op->inputs.end());
  return pass::Decompose({operands, {ops.begin(), ops.end()}}, IdsOf(outputs), is_composite)
      .instructions();
}

}  // namespace

std::vector<Kernel> Lower(std::span<const Instruction> ops, const Variables& outputs,
                          Limits limits) {
  std::vector<Instruction> primitives = WithoutComposites(ops, outputs);
  // Fusion stays well below the limit, since it adds some ops without asking.
  const size_t most = limits == Limits::kFusion ? kMaxPrimitives / 2 : kMaxPrimitives;
  if (primitives.size() > most)
    throw TooComplex(Str("it would have more than ", most, " primitive ops"));

  std::vector<Kernel> parts;
  Variables left = outputs;
  const auto is_store = [](const Instruction& op) { return op->def->is_stored; };
  for (auto store = primitives.begin();
       (store = std::find_if(store, primitives.end(), is_store)) != primitives.end();) {
    const Variable value = (*store)->output();
    parts.push_back(LowerPrimitives(primitives, {value}, limits));
    std::erase_if(left, [&](const Variable& output) { return output.id() == value.id(); });
    store = primitives.erase(store);
  }
  if (parts.empty() || !left.empty()) parts.push_back(LowerPrimitives(primitives, left, limits));
  return parts;
}

}  // namespace cinn::kernel
