#include <algorithm>
#include <utility>

#include "cinn/frontend/passes/passes.h"

namespace cinn::frontend {

Program MarkRoutines(const Program& program, const IdSet& /*fetched*/) {
  std::vector<Instruction> instructions = program.instructions();
  for (Instruction& instruction : instructions) {
    const OpDef& def = FindSpelling(instruction->op_type());
    if (std::ranges::count(def.attributes, kCustomCall.name, &Attribute::name) == 0) continue;
    instruction = std::make_shared<Operation>(*instruction);
    instruction->def = &def;
    for (Attribute& own : std::exchange(instruction->attributes, def.attributes))
      instruction->Set(std::move(own));
    instruction->Set(kCustomCall(true));
  }
  return {program.GetInputs(), std::move(instructions)};
}

}  // namespace cinn::frontend
