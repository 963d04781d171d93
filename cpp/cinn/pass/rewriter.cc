#include "cinn/pass/rewriter.h"

#include <algorithm>

#include "cinn/common/interrupt.h"

namespace cinn::pass {
namespace {

/// `instruction` itself if `map` changes none of its variables.
Instruction Substitute(const Instruction& instruction,
                       const std::unordered_map<std::string, Variable>& map) {
  const auto mapped = [&](const Variable& variable) { return map.contains(variable.id()); };
  if (std::ranges::none_of(instruction->inputs, mapped) &&
      std::ranges::none_of(instruction->outputs, mapped)) {
    return instruction;
  }
  auto copy = std::make_shared<Operation>(*instruction);
  for (Variables* variables : {&copy->inputs, &copy->outputs}) {
    for (Variable& variable : *variables) {
      if (mapped(variable)) variable = map.at(variable.id());
    }
  }
  return copy;
}

/// Defining a symbol gives an op its turn, but is no reason to run it.
bool MustRun(const Operation& op) {
  bool found = op.def->has_effects;
  if (!op.regions.empty())
    ForEachOp(op, [&](const Operation& inner) { found |= inner.def->has_effects; });
  return found;
}

}  // namespace

Rewriter::Rewriter(const Program& program, const IdSet& fetched) : results_(program.UnreadIds()) {
  results_.insert(fetched.begin(), fetched.end());
  Assume(program);
  for (const Instruction& op : program.instructions()) {
    for (const Variable& input : op->inputs) ++reads_[input.id()];
  }
}

Program Rewriter::Run(const Program& program, const IdSet& fetched, const Rule& rule) {
  Rewriter rewriter(program, fetched);
  for (const Instruction& instruction : program.instructions()) rewriter.Visit(instruction, rule);
  return rewriter.Finish(program);
}

const Operation* Rewriter::Producer(const Variable& variable) const {
  const auto found = producers_.find(variable.id());
  return found == producers_.end() ? nullptr : found->second;
}

const Operation* Rewriter::Producer(const Variable& variable, std::string_view op_type) const {
  const Operation* producer = Producer(variable);
  return producer != nullptr && producer->op_type() == op_type ? producer : nullptr;
}

bool Rewriter::IsReadOnce(const Variable& variable) const {
  const auto found = reads_.find(variable.id());
  return !results_.contains(variable.id()) && (found == reads_.end() || found->second <= 1);
}

Variables Rewriter::Again(const Operation& op, Variables operands, graph::Attributes changes) {
  changes.insert(changes.begin(), op.attributes.begin(), op.attributes.end());
  return Append(
      {op.def, std::move(operands), std::move(changes), {}, op.origin, op.symbols, op.regions});
}

void Rewriter::Visit(const Instruction& instruction, const Rule& rule) {
  Interruptible::Poll();
  const Instruction op = Substitute(instruction, replaced_);
  const Variables values = rule(*this, *op);
  if (values.empty() && (!op->outputs.empty() || instructions().empty())) return Emit(op);
  IdSet built;
  for (const Instruction& added : TakeInstructions()) {
    if (!added->origin.known()) added->origin = op->origin;
    Emit(added);
    for (const Variable& output : added->outputs) built.insert(output.id());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    Replace(op->outputs[i], values[i], built.contains(values[i].id()), op->origin);
  }
}

void Rewriter::Emit(const Instruction& instruction) {
  emitted_.push_back(instruction);
  for (const Variable& output : instruction->outputs) producers_[output.id()] = instruction.get();
}

void Rewriter::Replace(const Variable& old, const Variable& value, bool newly_built,
                       const graph::Origin& origin) {
  if (static_cast<const graph::TensorType&>(*old) != *value) {
    throw InternalError("a pass replaced ", *old, " by ", *value);
  }
  reads_[value.id()] += reads_[old.id()];
  if (!newly_built && !results_.contains(old.id())) {
    replaced_.emplace(old.id(), value);
  } else if (producers_.contains(value.id()) && !results_.contains(value.id())) {
    replaced_.emplace(old.id(), value);
    renamed_.insert_or_assign(value.id(), old);
    if (results_.contains(old.id())) results_.insert(value.id());
  } else {
    Emit(std::make_shared<Operation>(
        Operation{&graph::FindOp("identity"), {value}, {}, {old}, origin}));
  }
}

Program Rewriter::Finish(const Program& original) {
  for (Instruction& instruction : emitted_) instruction = Substitute(instruction, renamed_);
  // What only the replaced instructions read goes with them.
  return KeepNeeded(Program(original.GetInputs(), std::move(emitted_)), std::move(results_));
}

Program RewriteRegions(const Program& program,
                       const std::function<Program(const Program&, const IdSet&)>& rewrite) {
  std::vector<Instruction> instructions = program.instructions();
  for (Instruction& op : instructions) {
    if (op->regions.empty()) continue;
    op = std::make_shared<Operation>(*op);
    for (Program& region : op->regions) {
      const Program rewritten = rewrite(region, IdsOf(region.outputs()));
      region = {region.GetInputs(), rewritten.instructions(),
                rewritten.Find(IdList(region.outputs()))};
    }
  }
  return {program.GetInputs(), std::move(instructions), program.outputs()};
}

Program KeepNeeded(const Program& program, IdSet needed) {
  const bool has_symbols = std::ranges::any_of(
      program.instructions(), [](const Instruction& op) { return !op->lasting_symbols().empty(); });
  std::unordered_set<ir::Expr> used;
  const auto is_used = [&](const ir::Expr& symbol) { return used.contains(symbol); };
  const auto is_needed = [&](const Variable& output) { return needed.contains(output.id()); };
  std::vector<Instruction> kept;
  for (size_t i = program.size(); i-- > 0;) {
    const Operation& op = *program[i];
    const bool runs = std::ranges::any_of(op.outputs, is_needed) ||
                      std::ranges::any_of(op.lasting_symbols(), is_used) || MustRun(op);
    // A call checks the lengths of an ensure_shape even if nothing reads it.
    if (has_symbols && (runs || op.op_type() == "ensure_shape"))
      std::ranges::copy(SymbolsIn(op), std::inserter(used, used.end()));
    if (!runs) continue;
    kept.push_back(program[i]);
    for (const Variable& input : op.inputs) needed.insert(input.id());
  }
  return {program.GetInputs(), {kept.rbegin(), kept.rend()}};
}

}  // namespace cinn::pass
