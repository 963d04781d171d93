#include <unordered_map>

#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/op.h"

namespace cinn::frontend {

using graph::Variable;

Program InferShape(const Program& program, const IdSet& /*fetched*/) {
  std::unordered_map<std::string, Variable> current;
  for (const Variable& input : program.GetInputs()) current.emplace(input.id(), input);
  std::vector<graph::Instruction> instructions;
  for (const graph::Instruction& original : program.instructions()) {
    const auto op = std::make_shared<graph::Operation>(*original);
    for (Variable& input : op->inputs) input = current.at(input.id());
    const std::vector<graph::TensorType> types = Infer(*op).results;
    if (types.size() != op->outputs.size()) {
      throw ValueError(op->op_type(), ": expected ", op->outputs.size(), " results, got ",
                       Join(types));
    }
    for (size_t i = 0; i < types.size(); ++i) {
      Variable& output = op->outputs[i];
      if (types[i] != *output) output = Variable(types[i], output.id());
      current.emplace(output.id(), output);
    }
    instructions.push_back(op);
  }
  return {program.GetInputs(), std::move(instructions)};
}

}  // namespace cinn::frontend
