#include "cinn/compiler/plan/plan_builder.h"

#include <algorithm>

#include "cinn/ir/symbol.h"

namespace cinn::compiler {

using graph::Variable;
using runtime::Plan;

PlanBuilder::PlanBuilder(const Signature& signature) {
  plan_.input_count = signature.inputs.size();
  plan_.output_count = signature.outputs.size();
  plan_.symbols = signature.symbols;
  plan_.requirements = signature.requirements;
  for (const graph::Variables* arguments : {&signature.inputs, &signature.outputs}) {
    for (const Variable& value : *arguments) AddTemporary(value.id(), value.type(), value.shape());
  }
}

int PlanBuilder::AddConstant(const Variable& variable, const Tensor& values) {
  const int buffer = AddTemporary(variable.id(), variable.type(), variable.shape());
  constants_[buffer] = values;
  return buffer;
}

int PlanBuilder::AddTemporary(std::string name, Type type, Shape shape) {
  const bool has_block = std::ranges::any_of(shape, ir::HasRunTimeSymbols);
  plan_.buffers.push_back(
      {.name = std::move(name), .type = type, .shape = std::move(shape), .has_block = has_block});
  return static_cast<int>(plan_.buffers.size()) - 1;
}

size_t PlanBuilder::NumberOf(const ir::Expr& symbol) const {
  return std::ranges::find(plan_.symbols, symbol) - plan_.symbols.begin();
}

bool PlanBuilder::IsArgument(int buffer) const {
  return std::cmp_less(buffer, plan_.input_count + plan_.output_count);
}

void PlanBuilder::AddStep(Plan::Step step, const std::vector<int>& uses) {
  for (const int buffer : uses) {
    if (plan_.buffers[buffer].has_block && !lifetimes_.contains(buffer)) Reserve(buffer);
  }
  for (const int buffer : uses) Touch(buffer);
  plan_.steps.push_back(std::move(step));
}

void PlanBuilder::Touch(int buffer) {
  const bool is_constant = constants_.contains(buffer);
  if (is_constant) plan_.buffers[buffer].constant = constants_[buffer];
  const int now = static_cast<int>(step_count());
  const auto [entry, is_new] = lifetimes_.try_emplace(
      buffer, backend::Lifetime{0, is_constant || IsArgument(buffer) ? 0 : now});
  if (is_new) used_.push_back(buffer);
  entry->second.last = now;
}

void PlanBuilder::Reserve(int buffer) {
  Touch(buffer);
  plan_.steps.emplace_back(Plan::Reserve{buffer});
}

void PlanBuilder::AddLoop(const Plan::Loop& loop, const std::optional<Independent>& independent,
                          const Steps& body) {
  const int begin = static_cast<int>(step_count());
  if (loop_depth_++ == 0) nests_.push_back({step_count()});
  plan_.has_loops = true;
  plan_.steps.emplace_back(loop);
  body();
  const int end = static_cast<int>(step_count()) - 1;
  std::get<Plan::Loop>(plan_.steps[begin]).length = end - begin;
  --loop_depth_;
  backend::cpu::IndependentLoop used;
  // The next iteration needs again what came from outside, and it reuses the blocks.
  for (auto& [buffer, lifetime] : lifetimes_) {
    if (lifetime.last < begin) continue;
    const bool is_outer = lifetime.first <= begin;
    if (is_outer || plan_.buffers[buffer].has_block) lifetime.last = end;
    is_outer ? void(used.outer_buffers.insert(buffer)) : used.own.push_back(buffer);
  }
  if (!in_loop()) nests_.back().outer_buffers = used.outer_buffers;
  if (!independent || !StaysIndependent(begin, independent->arrays)) return;
  std::ranges::sort(used.own);
  used.reductions = independent->reductions;
  nests_.back().independent.emplace(begin, std::move(used));
}

// A step that moves a whole array would touch the elements of other iterations. And the caller must
// not see, after the program's own exception, what later iterations wrote to an argument.
bool PlanBuilder::StaysIndependent(size_t position, const std::vector<int>& arrays) const {
  const auto is_carried = [&](int buffer) { return std::ranges::count(arrays, buffer) != 0; };
  const auto is_argument = [&](int buffer) { return plan_.buffers[buffer].starts_as >= 0; };
  return std::ranges::none_of(backend::cpu::StepsIn(plan_, position), [&](const Plan::Step& step) {
    if (const auto* copy = std::get_if<Plan::Copy>(&step))
      return is_carried(copy->from) || is_carried(copy->to);
    if (const auto* swap = std::get_if<Plan::SwapBlocks>(&step))
      return is_carried(swap->first) || is_carried(swap->second);
    if (const auto* reserve = std::get_if<Plan::Reserve>(&step)) return is_carried(reserve->buffer);
    return std::holds_alternative<Plan::PackedCall>(step) &&
           std::ranges::any_of(arrays, is_argument);
  });
}

void PlanBuilder::AddBranch(int predicate, const Steps& if_true, const Steps& if_false) {
  AddStep(Plan::Branch{predicate}, {predicate});
  const size_t begin = step_count();
  if_true();
  const size_t middle = step_count();
  if_false();
  plan_.steps[begin - 1] = Plan::Branch{predicate, middle - begin, step_count() - middle};
}

void PlanBuilder::AddChoice(Plan::Choice choice, const Steps& otherwise) {
  const std::vector<int> uses = choice.buffers;
  AddStep(std::move(choice), uses);
  const size_t begin = step_count();
  otherwise();
  std::get<Plan::Choice>(plan_.steps[begin - 1]).length = step_count() - begin;
}

void PlanBuilder::AddInlined(backend::cpu::InlinedKernel kernel, const Steps& when_large) {
  std::vector<int> uses = kernel.buffers;
  if (kernel.scratch >= 0) uses.push_back(kernel.scratch);
  AddStep(Plan::Inlined{}, uses);
  const size_t begin = step_count();
  nests_.back().kernels.emplace(begin - 1, std::move(kernel));
  when_large();
  plan_.steps[begin - 1] = Plan::Inlined{step_count() - begin};
  // The inlined code saves its registers in these before those steps, and reads them back after.
  for (const int buffer : uses) lifetimes_.at(buffer).last = static_cast<int>(step_count()) - 1;
}

void PlanBuilder::ReleaseDeadBlocks() {
  for (const int buffer : used_) {
    if (!plan_.buffers[buffer].has_block || IsArgument(buffer)) continue;
    for (size_t step = lifetimes_.at(buffer).last + 1; step < step_count(); ++step) {
      if (auto* reserve = std::get_if<Plan::Reserve>(&plan_.steps[step])) {
        reserve->dead.push_back(buffer);
        break;
      }
    }
  }
}

Plan PlanBuilder::Build() {
  // No step writes an output that has no elements.
  for (int buffer = 0; IsArgument(buffer); ++buffer) {
    if (plan_.buffers[buffer].has_block && !lifetimes_.contains(buffer)) Reserve(buffer);
  }
  ReleaseDeadBlocks();
  std::erase_if(used_, [&](int buffer) {
    return IsArgument(buffer) || constants_.contains(buffer) || plan_.buffers[buffer].has_block;
  });
  std::vector<backend::Lifetime> lifetimes;
  for (const int buffer : used_) {
    lifetimes.push_back(lifetimes_.at(buffer));
    lifetimes.back().bytes = plan_.buffers[buffer].bytes();
  }
  const backend::Layout arena = LayOut(lifetimes);
  for (size_t i = 0; i < used_.size(); ++i) plan_.buffers[used_[i]].arena_offset = arena.offsets[i];
  plan_.arena_bytes = arena.bytes;
  return std::move(plan_);
}

}  // namespace cinn::compiler
