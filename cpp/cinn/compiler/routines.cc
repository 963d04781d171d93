// The ops that have a loop nest or a call of their own.
#include "cinn/compiler/back_end.h"

namespace cinn::compiler {
namespace {

using frontend::Operation;
using runtime::Plan;

AddLaunches CompilePackedCall(const Operation& op) {
  const std::string& name = op[frontend::attr::kFunction];
  const std::optional<PackedFunc> function = Registry::Get(name);
  if (!function)
    throw ValueError(op.op_type(), ": expected the name of a registered function, got ",
                     Quote(name));
  return [name, function = *function, inputs = std::ssize(op.inputs)](
             const std::vector<int>& buffers, PlanBuilder& plan) {
    const auto results = buffers.begin() + inputs;
    plan.AddStep(
        Plan::PackedCall{name, function, {buffers.begin(), results}, {results, buffers.end()}},
        buffers);
  };
}

}  // namespace

AddLaunches CompileRoutine(const Operation& op, const Target& /*target*/,
                           KernelReport& /*report*/) {
  return CompilePackedCall(op);
}

}  // namespace cinn::compiler
