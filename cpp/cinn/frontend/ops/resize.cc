#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddResize(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
