#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/ops/binary.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {

using namespace pass;

Program AutoBroadcast(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (!graph::ops::IsBinary(op)) return {};
    return graph::ops::WithExplicitBroadcasts(b, op, /*leave_scalars=*/false);
  });
}

}  // namespace cinn::frontend
