#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddSolvers(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
