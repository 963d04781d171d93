#include "bindings/program/snapshot.h"

namespace cinn::python {

frontend::Variables Snapshot::Copy(frontend::Variables variables) {
  for (frontend::Variable& variable : variables) {
    frontend::Variable& copy = copies_[&*variable];
    if (!copy.defined()) {
      copy = frontend::Variable(*variable, variable.id());
      copy->is_input = variable->is_input;
      originals_[&*copy] = variable;
    }
    variable = copy;
  }
  return variables;
}

frontend::Program Snapshot::Copy(const frontend::Program& program) {
  std::vector<frontend::Instruction> ops;
  for (const frontend::Instruction& op : program.instructions()) {
    frontend::Operation& copy = *ops.emplace_back(std::make_shared<frontend::Operation>(*op));
    copy.inputs = Copy(op->inputs);
    copy.outputs = Copy(op->outputs);
    for (frontend::Program& region : copy.regions) region = Copy(region);
    original_ops_[ops.back()] = op;
  }
  return {Copy(program.GetInputs()), std::move(ops), Copy(program.outputs())};
}

frontend::Variables Snapshot::Restore(frontend::Variables variables) const {
  for (frontend::Variable& variable : variables) {
    if (const auto found = originals_.find(&*variable); found != originals_.end())
      variable = found->second;
  }
  return variables;
}

frontend::Program Snapshot::Restore(const frontend::Program& program) const {
  std::vector<frontend::Instruction> ops = program.instructions();
  for (frontend::Instruction& op : ops) {
    if (const auto found = original_ops_.find(op); found != original_ops_.end()) {
      op = found->second;
      continue;
    }
    op = std::make_shared<frontend::Operation>(*op);
    op->inputs = Restore(op->inputs);
    op->outputs = Restore(op->outputs);
  }
  return {Restore(program.GetInputs()), std::move(ops)};
}

}  // namespace cinn::python
