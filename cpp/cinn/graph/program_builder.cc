#include "cinn/graph/program_builder.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/common/limits.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/random.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

/// What `outer` and the ops in its regions count towards the limit on a program's values.
size_t CountValues(const Operation& outer) {
  size_t count = 0;
  ForEachOp(outer, [&](const Operation& op) { count += std::max<size_t>(op.outputs.size(), 1); });
  return count;
}

/// Moves out the items from `first` on.
template <class T>
std::vector<T> TakeFrom(std::vector<T>& items, size_t first) {
  std::vector<T> taken(std::move_iterator(items.begin() + first), std::move_iterator(items.end()));
  items.resize(first);
  return taken;
}

/// Runs `last` after `action`, even if that throws.
void Finally(const std::function<void()>& action, const std::function<void()>& last) {
  try {
    action();
  } catch (...) {
    last();
    throw;
  }
  last();
}

}  // namespace

Placeholder ProgramBuilder::CreateInput(Type type, Shape shape, std::string id) {
  Blaming("create_input", [&] {
    CheckUnused(id);
    CheckRoomFor(1);
  });
  Placeholder input(type, std::move(shape), std::move(id));
  while (variables_.contains(input.id())) input = Placeholder(type, input.shape());
  scopes_.front().inputs.push_back(input);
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
  return Append({&find_(op_type), std::move(inputs), std::move(attributes), {}, std::move(origin)},
                ids);
}

Variables ProgramBuilder::Append(Operation op, const std::vector<std::string>& ids) {
  const Instruction instruction = WithResults(std::move(op), ids);
  Commit(instruction, scopes_.size() - 1);
  return instruction->outputs;
}

Variable ProgramBuilder::AppendOutermost(std::string_view op_type, Attributes attributes) {
  const Instruction instruction = WithResults({&find_(op_type), {}, std::move(attributes)}, {});
  Commit(instruction, 0);
  return instruction->output();
}

void ProgramBuilder::AtDepth(size_t depth, const std::function<void()>& action) {
  std::vector<Scope> regions = TakeFrom(scopes_, depth + 1);
  Finally(action, [&] { std::ranges::move(regions, std::back_inserter(scopes_)); });
}

std::vector<Instruction> ProgramBuilder::VisibleInstructions() const {
  std::vector<Instruction> visible;
  for (const Scope& scope : scopes_)
    std::ranges::copy(scope.instructions, std::back_inserter(visible));
  return visible;
}

size_t ProgramBuilder::DepthOf(const Instruction& instruction) const {
  const auto holds_it = [&](const Scope& scope) {
    return std::ranges::count(scope.instructions, instruction) != 0;
  };
  return std::ranges::find_if(scopes_, holds_it) - scopes_.begin();
}

Variable ProgramBuilder::Promise(const Instruction& instruction, const TensorType& type) {
  const Variable result = NewVariable(type);
  variables_.emplace(result.id(), Definition{result, DepthOf(instruction), instruction});
  return result;
}

void ProgramBuilder::Replace(const Instruction& instruction, const std::function<void()>& action) {
  AtDepth(DepthOf(instruction), [&] {
    const auto ops = [&]() -> auto& { return scopes_.back().instructions; };
    const std::vector<Instruction> later =
        TakeFrom(ops(), std::ranges::find(ops(), instruction) - ops().begin() + 1);
    ops().pop_back();
    value_count_ -= std::min(value_count_, CountValues(*instruction));
    std::erase_if(variables_, [&](auto& entry) { return entry.second.producer == instruction; });
    Finally(action, [&] { std::ranges::copy(later, std::back_inserter(ops())); });
  });
}

Instruction ProgramBuilder::WithResults(Operation given, const std::vector<std::string>& ids) {
  Instruction op = std::make_shared<Operation>(std::move(given));
  for (Attribute& attribute : std::exchange(op->attributes, op->def->attributes))
    op->Set(std::move(attribute));
  if (!op->origin.known()) op->origin = origin;
  if (op->def->is_random && (*op)[ops::kDraw] == ops::kUnnumbered)
    op->Set(ops::kDraw(next_draws_[(*op)[attr::kSeed]]));
  Blaming(op->op_type(), [&] { CheckOperands(op->inputs); });
  op->outputs.clear();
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
  return op;
}

void ProgramBuilder::AppendInstruction(const Instruction& instruction) {
  if (instruction == nullptr) {
    throw ValueError("append_instruction: expected an instruction, got an empty handle");
  }
  Blaming(instruction->op_type(), [&] { CheckOperands(instruction->inputs); });
  InferAgain(*instruction);
  Commit(instruction, scopes_.size() - 1);
}

Program ProgramBuilder::BuildRegion(const std::vector<TensorType>& parameters, const Body& body) {
  CheckNesting(scopes_.size());
  Variables inputs;
  for (const TensorType& type : parameters) {
    Variable parameter = NewVariable(type);
    variables_.emplace(parameter.id(), Definition{parameter, scopes_.size()});
    inputs.push_back(std::move(parameter));
  }
  scopes_.push_back({inputs});
  Variables outputs;
  try {
    outputs = body(inputs);
    Blaming("a region's results", [&] { CheckOperands(outputs); });
    Capture(outputs, scopes_.size() - 1);
  } catch (...) {
    CloseScope();
    throw;
  }
  Scope scope = CloseScope();
  return {std::move(scope.inputs), std::move(scope.instructions), std::move(outputs)};
}

ProgramBuilder::Scope ProgramBuilder::CloseScope() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const Variable& input : scope.inputs) {
    if (!scope.captured.contains(input.id())) variables_.erase(input.id());
  }
  for (const Instruction& instruction : scope.instructions) {
    for (const Variable& output : instruction->outputs) variables_.erase(output.id());
    // The region may be dropped. If it is not, it counts again with its op.
    value_count_ -= std::min(value_count_, CountValues(*instruction));
  }
  return scope;
}

void ProgramBuilder::Capture(const Variables& variables, size_t reader) {
  for (const Variable& variable : variables) {
    const auto [entry, is_new] = variables_.try_emplace(variable.id(), Definition{variable});
    if (is_new) scopes_.front().inputs.push_back(variable);
    for (size_t scope = entry->second.scope + 1; scope <= reader; ++scope) {
      if (scopes_[scope].captured.insert(variable.id()).second)
        scopes_[scope].inputs.push_back(variable);
    }
  }
}

std::string ProgramBuilder::NewSymbolName(std::string_view hint) {
  for (size_t number = symbol_names_.size();; ++number) {
    if (std::string name = Str(hint, number); symbol_names_.insert(name).second) return name;
  }
}

void ProgramBuilder::CheckOperands(const Variables& operands) const {
  for (const Variable& input : operands) {
    if (!input.defined()) throw ValueError("expected a variable, got an empty handle");
    const auto known = variables_.find(input.id());
    const bool is_new = known == variables_.end();
    if (is_new && !input->is_input) {
      throw ValueError("the operand ", Quote(input.id()),
                       " belongs to another program, or to a loop or a branch that has ended");
    }
    // Of new placeholders that share an id, the first becomes the input.
    const TensorType& wanted =
        is_new ? **std::ranges::find(operands, input.id(), &Variable::id) : *known->second.variable;
    if (wanted != *input) {
      throw ValueError("the operand ", Quote(input.id()), " is ", wanted, " in this program, got ",
                       *input);
    }
  }
}

const Variable& ProgramBuilder::Named(const std::string& id) const {
  const auto found = variables_.find(id);
  if (found == variables_.end()) throw ValueError(Quote(id), " is not defined");
  return found->second.variable;
}

Instruction ProgramBuilder::ProducerOf(const Variable& variable) const {
  const auto found = variables_.find(variable.id());
  return found == variables_.end() ? nullptr : found->second.producer;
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

void ProgramBuilder::Commit(const Instruction& instruction, size_t scope) {
  const size_t values = CountValues(*instruction);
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
  Capture(instruction->inputs, scope);
  for (const Variable& output : instruction->outputs)
    variables_.emplace(output.id(), Definition{output, scope, instruction});
  NoteNames(*instruction);
  scopes_[scope].instructions.push_back(instruction);
  value_count_ += values;
}

void ProgramBuilder::NoteNames(const Operation& outer) {
  ForEachOp(outer, [&](const Operation& op) {
    for (const ir::Expr& symbol : op.symbols) symbol_names_.insert(symbol.name());
    if (!op.def->is_random) return;
    int64_t& next = next_draws_[op[attr::kSeed]];
    next = std::max(next, std::min(op[ops::kDraw], ir::kSymbolLimit) + 1);
  });
}

void ProgramBuilder::Assume(const Program& program) {
  for (const Variable& input : program.GetInputs()) Assume(input);
  for (const Instruction& instruction : program.instructions()) {
    for (const Variable& output : instruction->outputs) Assume(output);
    NoteNames(*instruction);
  }
}

Variable ProgramBuilder::NewVariable(const TensorType& type) const {
  Variable variable(type);
  while (variables_.contains(variable.id())) variable = Variable(type);
  return variable;
}

std::vector<Instruction> ProgramBuilder::TakeInstructions() {
  value_count_ = 0;
  return std::exchange(scopes_.front().instructions, {});
}

Program ProgramBuilder::Build(Variables outputs) {
  if (scopes_.size() > 1) throw ValueError("build: expected no loop or branch to be under way");
  variables_.clear();
  symbol_names_.clear();
  next_draws_.clear();
  return {std::exchange(scopes_.front().inputs, {}), TakeInstructions(), std::move(outputs)};
}

}  // namespace cinn::graph
