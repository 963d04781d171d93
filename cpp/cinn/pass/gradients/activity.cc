#include "cinn/pass/gradients/activity.h"

#include "cinn/graph/ops/control_flow.h"

namespace cinn::pass {

using namespace graph;

bool IsDifferentiable(const Variable& value) {
  return value.type().is_float() || value.type().is_complex();
}

Activity::Activity(const Program& program, const IdSet& sources) {
  LinkOps(program);
  std::vector<size_t> starts;
  for (const std::string& id : sources) starts.push_back(NodeOf(program, id));
  std::vector<size_t> ends;
  for (const Variable& output : program.outputs()) ends.push_back(NodeOf(program, output.id()));
  Mark(std::move(starts), &Node::next, &Node::is_varied);
  Mark(std::move(ends), &Node::previous, &Node::is_useful);
}

bool Activity::Has(const Program& scope, const Variable& value) const {
  const auto numbers = numbers_.find(&scope);
  if (numbers == numbers_.end() || !numbers->second.contains(value.id())) return false;
  const Node& node = nodes_[numbers->second.at(value.id())];
  return node.is_varied && node.is_useful && IsDifferentiable(value);
}

size_t Activity::NodeOf(const Program& scope, const std::string& id) {
  const auto [entry, is_new] = numbers_[&scope].emplace(id, nodes_.size());
  if (is_new) nodes_.emplace_back();
  return entry->second;
}

void Activity::Link(size_t from, size_t to) {
  nodes_[from].next.push_back(to);
  nodes_[to].previous.push_back(from);
}

void Activity::LinkOps(const Program& scope) {
  for (const Instruction& op : scope.instructions()) {
    if (ops::IsLoop(*op) || ops::IsBranch(*op)) {
      LinkRegions(scope, *op);
      continue;
    }
    for (const Variable& operand : op->inputs) {
      for (const Variable& result : op->outputs) {
        if (IsDifferentiable(operand) && IsDifferentiable(result))
          Link(NodeOf(scope, operand.id()), NodeOf(scope, result.id()));
      }
    }
  }
}

void Activity::LinkRegions(const Program& scope, const Operation& op) {
  const std::span passed = ops::PassedOperands(op);
  for (const Program& region : op.regions) {
    LinkOps(region);
    const auto input = [&](size_t i) { return NodeOf(region, region.GetInputs()[i].id()); };
    for (size_t i = 0; i < passed.size(); ++i) Link(NodeOf(scope, passed[i].id()), input(i));
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      const size_t output = NodeOf(region, region.outputs()[i].id());
      // A loop gives what its next iteration would have been given.
      if (ops::IsLoop(op)) Link(output, input(i));
      Link(ops::IsLoop(op) ? input(i) : output, NodeOf(scope, op.outputs[i].id()));
    }
  }
}

void Activity::Mark(std::vector<size_t> pending, std::vector<size_t> Node::* links,
                    bool Node::* mark) {
  while (!pending.empty()) {
    Node& node = nodes_[pending.back()];
    pending.pop_back();
    if (!std::exchange(node.*mark, true))
      pending.insert(pending.end(), (node.*links).begin(), (node.*links).end());
  }
}

}  // namespace cinn::pass
