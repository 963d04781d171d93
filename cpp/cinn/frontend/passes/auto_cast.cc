#include <algorithm>

#include "cinn/frontend/passes/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {

using namespace pass;

Program AutoCast(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    const auto is_half = [](const Variable& variable) { return variable.type().is_half(); };
    if (!op.def->widens || std::ranges::none_of(op.inputs, is_half)) return {};
    Variables operands = op.inputs;
    for (Variable& operand : operands) {
      if (is_half(operand)) operand = b.Cast(operand, Float(32));
    }
    Variables results = b.Again(op, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = is_half(op.outputs[i]) ? b.Cast(results[i], op.outputs[i].type())
                                          : b.Identity(results[i]);
    }
    return results;
  });
}

}  // namespace cinn::frontend
