#include "cinn/compiler/plan/successions.h"

#include <algorithm>

#include "cinn/compiler/plan/sharing.h"
#include "cinn/graph/ops/control_flow.h"

namespace cinn::compiler {

using graph::Variable;

std::vector<Succession> SuccessionsIn(const Node& node, const Block& region,
                                      const graph::Operation& owner) {
  const auto has = [](const graph::Variables& values, const Variable& value) {
    return std::ranges::count(values, value.id(), &Variable::id) != 0;
  };
  if (node.group.ops[0]->def->is_routine() || OverwriterIn(node.group) != nullptr) return {};
  const auto later = std::span(region.nodes).subspan(&node - region.nodes.data() + 1);
  std::vector<Succession> successions;
  for (const auto [operand, result] : OverwritesOf(owner)) {
    const Variable& old = region.inputs[operand - (graph::ops::IsBranch(owner) ? 1 : 0)];
    const Variable& next = region.outputs[result];
    // The caller's array must not change before a check that the program makes first.
    const auto needs_old = [&](const Node& other) {
      return has(other.group.inputs, old) ||
             (other.group.positions[0] < node.group.positions.back() &&
              other.group.ops[0]->has_effects());
    };
    if (has(node.group.outputs, next) && old.shape() == next.shape() &&
        AtWorst(ElementCount(old.shape())) * old.type().bytes() > runtime::kSmallCopyBytes &&
        std::ranges::none_of(later, needs_old))
      successions.push_back({old, next});
  }
  return successions;
}

std::vector<Reuse> ReusesIn(const kernel::Kernel& kernel,
                            const std::vector<Succession>& successions) {
  const auto number_of = [&](const Variable& value) {
    const auto is_it = [&](const kernel::Buffer& buffer) {
      return buffer.variable.id() == value.id();
    };
    return static_cast<int>(std::ranges::find_if(kernel.buffers, is_it) - kernel.buffers.begin());
  };
  std::vector<Reuse> reuses;
  if (successions.empty() || kernel.chain || ChecksIndices(kernel)) return reuses;
  for (const auto& [old, next] : successions) {
    const Reuse reuse{number_of(old), number_of(next)};
    if (std::max(reuse.input, reuse.output) < std::ssize(kernel.buffers)) reuses.push_back(reuse);
  }
  return reuses;
}

}  // namespace cinn::compiler
