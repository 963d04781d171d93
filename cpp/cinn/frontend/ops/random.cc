#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddRandom(OpTable& /*table*/) {}

}  // namespace cinn::frontend::ops
