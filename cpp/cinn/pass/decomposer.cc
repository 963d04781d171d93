#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program Decompose(const Program& program, const IdSet& fetched,
                  const std::function<bool(const Operation&)>& chosen) {
  Program current = program;
  // A decomposition may use other composite ops, which the next round expands.
  for (bool changed = true; std::exchange(changed, false);) {
    current = Rewriter::Run(current, fetched, [&](Rewriter& b, const Operation& op) -> Variables {
      if (!op.def->decompose || !chosen(op)) return {};
      Variables results = op.def->decompose(b, op);
      changed |= !results.empty();
      return results;
    });
  }
  return current;
}

Program Decomposer(const Program& program, const IdSet& fetched) {
  return Decompose(program, fetched, [](const Operation& op) { return !op.def->stays_whole; });
}

}  // namespace cinn::pass
