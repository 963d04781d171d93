// What a call of a compiled program takes, gives and must satisfy.
#pragma once

#include <vector>

#include "cinn/frontend/program.h"
#include "cinn/runtime/plan.h"

namespace cinn::compiler {

struct Signature {
  frontend::Variables inputs;
  frontend::Variables outputs;
  std::vector<ir::Expr> symbols;
  std::vector<runtime::Requirement> requirements;
};

/// Checks that `program` can compute `outputs` from `feeds`. It reads the ops as the user wrote
/// them, so that a failed requirement names one of those.
Signature SignatureOf(const frontend::Program& program, const frontend::Variables& feeds,
                      const frontend::Variables& outputs);

}  // namespace cinn::compiler
