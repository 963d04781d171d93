#include "cinn/frontend/passes/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {

using namespace pass;

using graph::attr::kAxis;

Program GemmRewriter(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.op_type() == "matmul")
      return b.Append({&FindSpelling("gemm"), op.inputs, op.attributes});
    if (op.op_type() != "elementwise_add") return {};
    for (const size_t side : {0, 1}) {
      const Variable& product = op.inputs[side];
      const Operation* gemm = b.Producer(product, "gemm");
      if (gemm == nullptr || gemm->inputs.size() != 2 || !b.IsReadOnce(product) ||
          product.shape() != op.output().shape())
        continue;
      return b.Again(*gemm, {gemm->inputs[0], gemm->inputs[1], op.inputs[1 - side]},
                     {kAxis(op[kAxis])});
    }
    return {};
  });
}

}  // namespace cinn::frontend
