#include "cinn/graph/ops/binary.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program AutoBroadcast(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (!frontend::ops::IsBinary(op)) return {};
    return frontend::ops::WithExplicitBroadcasts(b, op, /*leave_scalars=*/false);
  });
}

}  // namespace cinn::pass
