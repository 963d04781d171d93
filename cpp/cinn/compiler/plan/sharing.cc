#include "cinn/compiler/plan/sharing.h"

#include <algorithm>

#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"

namespace cinn::compiler {
namespace {

using graph::Operation;
using graph::Overwrite;
using graph::Variable;

/// Whether the node reads `old` in another way than as the operand that it overwrites.
bool AlsoReads(const Node& node, const Operation& op, const Variable& old) {
  if (op.def->is_routine()) return std::ranges::count(op.inputs, old.id(), &Variable::id) > 1;
  return std::ranges::any_of(node.parts.back().buffers, [&](const kernel::Buffer& buffer) {
    return buffer.variable.id() == old.id();
  });
}

/// Kernels and routines take only the address of a buffer. Loops and host calls also use its shape.
bool UsesShapesOfBuffers(const Node& node) {
  return !node.regions.empty() || node.group.ops[0]->op_type() == "call_packed";
}

bool IsLoneReshape(const fusion::Group& group) {
  const auto is_reshape = [](const graph::Instruction& op) { return op->def->is_reshape; };
  if (group.inputs.size() != 1 || group.outputs.size() != 1 ||
      !std::ranges::all_of(group.ops, is_reshape))
    return false;
  const Shape& from = group.inputs[0].shape();
  const Shape& to = group.outputs[0].shape();
  return ElementCount(from) == ElementCount(to) &&
         std::ranges::none_of(from, ir::HasRunTimeSymbols) &&
         std::ranges::none_of(to, ir::HasRunTimeSymbols);
}

}  // namespace

const Operation* OverwriterIn(const fusion::Group& group) {
  const auto found = std::ranges::find_if(
      group.ops, [](const graph::Instruction& op) { return op->def->overwrites != nullptr; });
  return found == group.ops.end() ? nullptr : found->get();
}

Sharing::Sharing(const Block& block, const std::vector<Destination>& destinations,
                 bool is_outermost) {
  const int count = static_cast<int>(block.nodes.size());
  for (int position = 0; position < count; ++position) {
    for (const Variable& input : block.nodes[position].group.inputs)
      last_reads_[input.id()] = position;
  }
  for (const Variable& output : block.outputs) last_reads_[output.id()] = count;
  for (const Variable& input : block.inputs) {
    lineage_of_.emplace(input.id(), lineages_.size());
    lineages_.push_back({input});
  }
  const bool may_rename = is_outermost && std::ranges::none_of(block.nodes, UsesShapesOfBuffers);
  for (int position = 0; position < count; ++position) {
    if (!may_rename || !Rename(block, position))
      Visit(block.nodes[position], position, destinations);
  }
  for (const auto& [id, position] : last_reads_) {
    int& last = lineages_[lineage_of_.at(id)].last_read;
    last = std::max(last, position);
  }
  PlaceOutputs(block, destinations, is_outermost);
}

bool Sharing::Rename(const Block& block, int position) {
  const fusion::Group& group = block.nodes[position].group;
  if (!IsLoneReshape(group) || last_reads_.at(group.inputs[0].id()) != position) return false;
  const size_t lineage = LineageOf(group.inputs[0]);
  const std::string& result = group.outputs[0].id();
  // An input has to be copied to an output anyway, and a kernel does that on several threads.
  if (lineages_[lineage].born < 0 && !lineages_[lineage].is_changed &&
      std::ranges::count(block.outputs, result, &Variable::id) != 0)
    return false;
  lineage_of_.emplace(result, lineage);
  renamings_.insert(position);
  return true;
}

void Sharing::Visit(const Node& node, int position, const std::vector<Destination>& destinations) {
  const Operation* const op = OverwriterIn(node.group);
  std::vector<Overwrite> shared = op == nullptr ? std::vector<Overwrite>() : OverwritesOf(*op);
  std::erase_if(shared, [&](const Overwrite& pair) {
    const Variable& old = op->inputs[pair.operand];
    return last_reads_.at(old.id()) != position || AlsoReads(node, *op, old) ||
           old.shape() != op->outputs[pair.result].shape();
  });
  for (const auto [operand, result] : shared) {
    const size_t lineage = LineageOf(op->inputs[operand]);
    lineage_of_.emplace(op->outputs[result].id(), lineage);
    lineages_[lineage].is_changed = true;
  }
  for (const CompiledPart& part : node.parts) {
    for (const auto [input, output] : part.reuses) {
      const Variable& old = part.buffers[input].variable;
      const size_t lineage = LineageOf(old);
      if (last_reads_.at(old.id()) != position || lineages_[lineage].is_changed ||
          std::ranges::count(destinations, std::optional(lineage), &Destination::input) == 0)
        continue;
      lineages_[lineage].is_changed =
          lineage_of_.emplace(part.buffers[output].variable.id(), lineage).second;
    }
  }
  const bool is_routine = node.group.ops[0]->def->is_routine();
  for (const Variable& output : is_routine ? node.group.ops[0]->outputs : node.group.outputs) {
    if (lineage_of_.emplace(output.id(), lineages_.size()).second)
      lineages_.push_back({output, position});
  }
  if (!node.regions.empty()) VisitRegions(node, position, shared);
}

void Sharing::VisitRegions(const Node& node, int position, const std::vector<Overwrite>& shared) {
  const Operation& op = *node.group.ops[0];
  const bool is_loop = graph::ops::IsLoop(op);
  std::vector<Destination> destinations;
  for (const Variable& result : op.outputs)
    destinations.push_back(
        {result.shape(), is_loop ? std::optional(destinations.size()) : std::nullopt});
  if (!is_loop) {
    for (const auto [operand, result] : shared) destinations[result].input = operand - 1;
  }
  std::vector<Sharing>& regions = regions_[position];
  for (const Block& region : node.regions) regions.emplace_back(region, destinations, false);
  for (size_t i = 0; is_loop && i < op.outputs.size(); ++i) {
    const Variable& result = op.outputs[i];
    const double bytes = AtWorst(ElementCount(result.shape())) * result.type().bytes();
    lineages_[LineageOf(result)].is_swapped |=
        regions[0].IsMoved(i) && bytes > runtime::kSmallCopyBytes;
  }
}

void Sharing::PlaceOutputs(const Block& block, const std::vector<Destination>& destinations,
                           bool is_outermost) {
  for (size_t input = 0; input < block.inputs.size(); ++input) {
    Lineage& lineage = lineages_[input];
    const bool is_ours =
        std::ranges::count(destinations, std::optional(input), &Destination::input) != 0;
    lineage.is_copied = lineage.is_swapped || (lineage.is_changed && !is_ours);
  }
  for (const Variable& output : block.outputs) outputs_.push_back(LineageOf(output));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Lineage& lineage = lineages_[outputs_[i]];
    const auto& [shape, input] = destinations[i];
    const bool is_in_input = lineage.born < 0 && !lineage.is_copied;
    const bool is_free =
        !input || (!lineages_[*input].is_copied && lineages_[*input].last_read < lineage.born);
    const bool can_start_there = !is_in_input && is_free && shape == block.outputs[i].shape() &&
                                 (is_outermost || !lineage.is_swapped);
    if (!lineage.output && (can_start_there || (is_in_input && input == outputs_[i])))
      lineage.output = i;
  }
}

}  // namespace cinn::compiler
