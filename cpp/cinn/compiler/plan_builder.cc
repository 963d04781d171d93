#include "cinn/compiler/plan_builder.h"

namespace cinn::compiler {

using frontend::Variable;

PlanBuilder::PlanBuilder(const Signature& signature) {
  plan_.input_count = signature.inputs.size();
  plan_.output_count = signature.outputs.size();
  plan_.symbols = signature.symbols;
  plan_.requirements = signature.requirements;
  for (const Variable& input : signature.inputs) BufferOf(input);
  for (const Variable& output : signature.outputs) {
    const int buffer = AddTemporary(output.id(), output.type(), output.shape());
    // An input, or a value that is fetched twice, is copied so that results share no memory.
    const auto [first, is_new] = buffers_.try_emplace(output.id(), buffer);
    if (!is_new) final_copies_.push_back({first->second, buffer});
  }
}

int PlanBuilder::BufferOf(const Variable& variable) {
  const auto [entry, is_new] = buffers_.try_emplace(variable.id());
  if (is_new) entry->second = AddTemporary(variable.id(), variable.type(), variable.shape());
  return entry->second;
}

int PlanBuilder::AddConstant(const Variable& variable, const Tensor& values) {
  const int buffer = AddTemporary(variable.id(), variable.type(), variable.shape());
  constants_[buffer] = values;
  return buffer;
}

int PlanBuilder::AddTemporary(std::string name, Type type, Shape shape) {
  plan_.buffers.push_back({std::move(name), type, std::move(shape)});
  return static_cast<int>(plan_.buffers.size()) - 1;
}

void PlanBuilder::AddStep(runtime::Plan::Step step, const std::vector<int>& uses) {
  const int now = static_cast<int>(plan_.steps.size());
  plan_.steps.push_back(std::move(step));
  for (const int index : uses) {
    runtime::Plan::Buffer& buffer = plan_.buffers[index];
    if (constants_.contains(index)) buffer.constant = constants_[index];
    if (std::cmp_less(index, plan_.input_count + plan_.output_count) || buffer.constant.defined())
      continue;
    const auto [entry, is_new] = lifetime_of_.try_emplace(index, lifetimes_.size());
    if (is_new) lifetimes_.push_back({buffer.bytes(), now, now});
    lifetimes_[entry->second].last = now;
  }
}

runtime::Plan PlanBuilder::Build() && {
  plan_.steps.insert(plan_.steps.end(), final_copies_.begin(), final_copies_.end());
  const backend::Layout arena = LayOut(lifetimes_);
  for (const auto& [buffer, lifetime] : lifetime_of_)
    plan_.buffers[buffer].arena_offset = arena.offsets[lifetime];
  plan_.arena_bytes = arena.bytes;
  return std::move(plan_);
}

}  // namespace cinn::compiler
