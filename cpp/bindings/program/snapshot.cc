#include "bindings/program/snapshot.h"

namespace cinn::python {

graph::Variables Snapshot::Copy(graph::Variables variables) {
  for (graph::Variable& variable : variables) {
    graph::Variable& copy = copies_[&*variable];
    if (!copy.defined()) {
      copy = graph::Variable(*variable, variable.id());
      copy->is_input = variable->is_input;
      originals_[&*copy] = variable;
    }
    variable = copy;
  }
  return variables;
}

graph::Program Snapshot::Copy(const graph::Program& program) {
  std::vector<graph::Instruction> ops;
  for (const graph::Instruction& op : program.instructions()) {
    graph::Operation& copy = *ops.emplace_back(std::make_shared<graph::Operation>(*op));
    copy.inputs = Copy(op->inputs);
    copy.outputs = Copy(op->outputs);
    for (graph::Program& region : copy.regions) region = Copy(region);
    original_ops_[ops.back()] = op;
  }
  return {Copy(program.GetInputs()), std::move(ops), Copy(program.outputs())};
}

graph::Variables Snapshot::Restore(graph::Variables variables) const {
  for (graph::Variable& variable : variables) {
    if (const auto found = originals_.find(&*variable); found != originals_.end())
      variable = found->second;
  }
  return variables;
}

graph::Program Snapshot::Restore(const graph::Program& program) const {
  std::vector<graph::Instruction> ops = program.instructions();
  for (graph::Instruction& op : ops) {
    if (const auto found = original_ops_.find(op); found != original_ops_.end()) {
      op = found->second;
      continue;
    }
    op = std::make_shared<graph::Operation>(*op);
    op->inputs = Restore(op->inputs);
    op->outputs = Restore(op->outputs);
  }
  return {Restore(program.GetInputs()), std::move(ops)};
}

}  // namespace cinn::python
