#include "cinn/frontend/program_builder.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/common/limits.h"
#include "cinn/frontend/op.h"
#include "cinn/frontend/ops/random.h"

namespace cinn::frontend {

Placeholder ProgramBuilder::CreateInput(Type type, Shape shape, std::string id) {
  Blaming("create_input", [&] {
    CheckUnused(id);
    CheckRoomFor(1);
  });
  Placeholder input(type, std::move(shape), std::move(id));
  while (variables_.contains(input.id())) input = Placeholder(type, input.shape());
  inputs_.push_back(input);
  Assume(input);
  ++value_count_;
  return input;
}

Placeholder ProgramBuilder::CreateInput(std::string_view dtype, Shape shape, std::string id) {
  const Type type = Blaming("create_input", [&] { return common::TypeOf(dtype); });
  return CreateInput(type, std::move(shape), std::move(id));
}

Placeholder ProgramBuilder::CreateInput(const Variable& variable) {
  if (!variable.defined()) {
    throw ValueError("create_input: expected a variable, got an empty handle");
  }
  return CreateInput(variable.type(), variable.shape(), variable.id());
}

Variables ProgramBuilder::Append(std::string_view op_type, Variables inputs, Attributes attributes,
                                 const std::vector<std::string>& ids, Origin origin) {
  const OpDef& def = FindOp(op_type);
  const auto op = std::make_shared<Operation>(
      Operation{&def, std::move(inputs), def.attributes, {}, std::move(origin)});
  for (Attribute& attribute : attributes) op->Set(std::move(attribute));
  ops::NumberDraw(*op, instructions_);
  Blaming(op_type, [&] { CheckOperands(*op); });
  for (TensorType& type : Infer(*op).results) {
    const std::string id = op->outputs.size() < ids.size() ? ids[op->outputs.size()] : "";
    Variable output(std::move(type), id);
    const auto taken = [&] {
      return variables_.contains(output.id()) ||
             std::ranges::count(op->inputs, output.id(), &Variable::id) != 0;
    };
    while (id.empty() && taken()) output = Variable(*output);
    op->outputs.push_back(std::move(output));
  }
  Commit(op);
  return op->outputs;
}

void ProgramBuilder::AppendInstruction(const Instruction& instruction) {
  if (instruction == nullptr) {
    throw ValueError("append_instruction: expected an instruction, got an empty handle");
  }
  Blaming(instruction->op_type(), [&] { CheckOperands(*instruction); });
  InferAgain(*instruction);
  Commit(instruction);
}

void ProgramBuilder::CheckOperands(const Operation& op) const {
  for (const Variable& input : op.inputs) {
    if (!input.defined()) throw ValueError("expected a variable, got an empty handle");
    const auto known = variables_.find(input.id());
    const bool is_new = known == variables_.end();
    if (is_new && !input->is_input) {
      throw ValueError("the operand ", Quote(input.id()), " belongs to another program");
    }
    // Of new placeholders that share an id, the first becomes the input.
    const TensorType& wanted =
        is_new ? **std::ranges::find(op.inputs, input.id(), &Variable::id) : *known->second;
    if (wanted != *input) {
      throw ValueError("the operand ", Quote(input.id()), " is ", wanted, " in this program, got ",
                       *input);
    }
  }
}

const Variable& ProgramBuilder::Named(const std::string& id) const {
  const auto found = variables_.find(id);
  if (found == variables_.end()) throw ValueError(Quote(id), " is not defined");
  return found->second;
}

void ProgramBuilder::CheckRoomFor(size_t values) const {
  if (value_count_ + values <= limits::kValues) return;
  throw ValueError("expected a program of at most ", limits::kValues,
                   " inputs and results of ops, got more");
}

void ProgramBuilder::CheckUnused(const std::string& id) const {
  if (variables_.contains(id)) {
    throw ValueError("the program already has a variable named ", Quote(id));
  }
}

void ProgramBuilder::Commit(const Instruction& instruction) {
  const size_t values = std::max<size_t>(instruction->outputs.size(), 1);
  Blaming(instruction->op_type(), [&] {
    CheckRoomFor(values);
    std::unordered_set<std::string_view> ids;
    for (const Variable& input : instruction->inputs) ids.insert(input.id());
    for (const Variable& output : instruction->outputs) {
      CheckUnused(output.id());
      if (!ids.insert(output.id()).second) {
        throw ValueError("the name ", Quote(output.id()), " is used twice");
      }
    }
  });
  for (const Variable& input : instruction->inputs) {
    if (variables_.try_emplace(input.id(), input).second) inputs_.push_back(input);
  }
  for (const Variable& output : instruction->outputs) Assume(output);
  instructions_.push_back(instruction);
  value_count_ += values;
}

void ProgramBuilder::Assume(const Program& program) {
  for (const Variable& input : program.GetInputs()) Assume(input);
  for (const Instruction& instruction : program.instructions()) {
    for (const Variable& output : instruction->outputs) Assume(output);
  }
}

std::vector<Instruction> ProgramBuilder::TakeInstructions() {
  value_count_ = 0;
  return std::exchange(instructions_, {});
}

Program ProgramBuilder::Build() {
  variables_.clear();
  return {std::exchange(inputs_, {}), TakeInstructions()};
}

}  // namespace cinn::frontend
