#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddGradients(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
