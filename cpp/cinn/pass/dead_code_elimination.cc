#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program DeadCodeElimination(const Program& program, const IdSet& fetched) {
  return fetched.empty() ? program : KeepNeeded(program, fetched);
}

}  // namespace cinn::pass
