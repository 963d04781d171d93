#include "cinn/frontend/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program ConstantFolding(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (!op.def->is_view || op.inputs.size() != 1) return {};
    const Operation* fill = b.Producer(op.inputs[0], "fill_constant");
    if (fill == nullptr) fill = b.Producer(op.inputs[0], "const_scalar");
    if (fill == nullptr) return {};
    Variables fills;
    for (const Variable& result : op.outputs) {
      fills.push_back(
          frontend::ops::Fill(b, result.shape(), (*fill)[frontend::attr::kValue], result.type()));
    }
    return fills;
  });
}

}  // namespace cinn::pass
