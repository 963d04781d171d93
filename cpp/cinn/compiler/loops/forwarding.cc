// Store-to-load forwarding and dead store elimination, for updates.
#include <algorithm>
#include <unordered_map>

#include "cinn/compiler/loops/loops.h"
#include "cinn/kernel/kernel.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;
using pass::Rewriter;

constexpr size_t kLongestChain = 4;

bool IsPlainWrite(const Operation* op) {
  return op != nullptr && op->op_type() == "update" && op->inputs.size() == 2;
}

/// Whether `later` writes all that `earlier` does, and directly after it.
bool Overwrites(const Operation& later, const Operation* earlier) {
  return IsPlainWrite(&later) && IsPlainWrite(earlier) &&
         later.inputs[1].shape() == earlier->inputs[1].shape() &&
         WrittenBy(later) == WrittenBy(*earlier);
}

/// The update whose values the view `op` gives back as they are, or null.
const Operation* WriteReadBy(const Rewriter& b, const Operation& op) {
  std::vector<Instruction> chain;
  const Operation* source = &op;
  for (; source != nullptr && source->def->is_view; source = b.Producer(source->inputs[0])) {
    const bool is_plain =
        pass::IsOneOf(*source, {"strided_view", "slice"}) || source->def->is_reshape;
    if (!is_plain || !source->def->value || chain.size() == kLongestChain) return nullptr;
    chain.insert(chain.begin(), std::make_shared<Operation>(*source));
  }
  if (chain.empty() || !IsPlainWrite(source) || TensorType(*source->inputs[1]) != *op.output())
    return nullptr;
  try {
    const std::vector<kernel::Reading> readings = kernel::ReadingsOf(chain, op.outputs);
    return readings.size() == 1 && readings[0].index == WrittenBy(*source) ? source : nullptr;
  } catch (const kernel::TooComplex&) {
    return nullptr;
  }
}

}  // namespace

// An array that has a second reader cannot fuse into its write, so it is forwarded only if that
// write then goes.
Program ForwardWrites(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"update"})) return program;
  std::unordered_map<std::string, const Operation*> writes;
  IdSet overwritten;
  for (const Instruction& op : program.instructions()) {
    if (!IsPlainWrite(op.get())) continue;
    if (Overwrites(*op, writes[op->inputs[0].id()])) overwritten.insert(op->inputs[0].id());
    writes[op->output().id()] = op.get();
  }
  const Program forwarded = Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) {
    const Operation* write = WriteReadBy(b, op);
    const bool gains = write != nullptr && (ElementCount(op.output().shape()) == 1 ||
                                            overwritten.contains(write->output().id()));
    return gains ? Variables{write->inputs[1]} : Variables();
  });
  // A write that comes before an effect must be there if that fails.
  IdSet since_effect;
  return Rewriter::Run(forwarded, fetched, [&](Rewriter& b, const Operation& op) {
    if (op.has_effects()) since_effect.clear();
    if (!IsPlainWrite(&op)) return Variables();
    const Variable& old = op.inputs[0];
    const bool is_dead =
        since_effect.contains(old.id()) && b.IsReadOnce(old) && Overwrites(op, b.Producer(old));
    Variables results =
        is_dead ? b.Again(op, {b.Producer(old)->inputs[0], op.inputs[1]}) : Variables();
    since_effect.insert((is_dead ? results : op.outputs)[0].id());
    return results;
  });
}

}  // namespace cinn::compiler
