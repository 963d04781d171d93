#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"

namespace cinn::pass {

Program MarkRoutines(const Program& program, const IdSet& /*fetched*/) {
  std::vector<Instruction> instructions = program.instructions();
  for (Instruction& instruction : instructions) {
    if (instruction->FindAttr(frontend::attr::kCustomCall.name) == nullptr) continue;
    instruction = std::make_shared<Operation>(*instruction);
    instruction->Set(frontend::attr::kCustomCall(true));
  }
  return {program.GetInputs(), std::move(instructions)};
}

}  // namespace cinn::pass
