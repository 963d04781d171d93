#include "bindings/snapshot.h"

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
    ops.push_back(std::make_shared<frontend::Operation>(frontend::Operation{
        op->def, Copy(op->inputs), op->attributes, Copy(op->outputs), op->origin}));
    original_ops_[ops.back()] = op;
  }
  return {Copy(program.GetInputs()), std::move(ops)};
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
    const auto found = original_ops_.find(op);
    op = found != original_ops_.end()
             ? found->second
             : std::make_shared<frontend::Operation>(frontend::Operation{
                   op->def, Restore(op->inputs), op->attributes, Restore(op->outputs), op->origin});
  }
  return {Restore(program.GetInputs()), std::move(ops)};
}

}  // namespace cinn::python
