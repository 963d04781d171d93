#include <algorithm>

#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

using graph::attr::kAxisList;
using graph::ops::NormalizeAxes;

Program TransposeCollapsing(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.op_type() != "transpose") return {};
    Variable x = op.inputs[0];
    graph::Ints permutation = NormalizeAxes(op[kAxisList], x.rank());
    if (const Operation* earlier = b.Producer(x, "transpose")) {
      const graph::Ints first = NormalizeAxes((*earlier)[kAxisList], x.rank());
      for (int64_t& axis : permutation) axis = first[axis];
      x = earlier->inputs[0];
    }
    if (std::ranges::is_sorted(permutation)) return {x};
    return x == op.inputs[0] ? Variables{} : b.Append("transpose", {x}, {kAxisList(permutation)});
  });
}

}  // namespace cinn::pass
