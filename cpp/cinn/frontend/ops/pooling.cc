#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddPooling(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
