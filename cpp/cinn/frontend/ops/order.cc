#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddOrder(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
