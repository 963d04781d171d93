// Ops that users supply.
#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {

void AddCustom(OpTable& table) {
  table.push_back(
      {.name = "call_packed",
       .kind = OpKind::kOpaque,
       .operands = kAnyCount,
       .attributes = {kFunction(), kResults(), kCustomCall(false)},
       .has_effects = true,
       .infer = [](const Operation& op, Inference& out) { out.results = op[kResults]; }});
}

}  // namespace cinn::frontend::ops
