#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddScatter(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
