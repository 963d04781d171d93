#include "cinn/fusion/graph.h"

#include <algorithm>

#include "cinn/fusion/merger.h"
#include "cinn/fusion/policies.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/pass/passes.h"

namespace cinn::fusion {

// A routine must be a group of its own, so no op may hide one.
Graph::Graph(const graph::Program& program, graph::IdSet fetch_ids, Target target)
    : program_(pass::Decompose(program, fetch_ids,
                               [](const graph::Operation& op) { return op.def->hides_routine; })),
      fetch_ids_(std::move(fetch_ids)),
      target_(std::move(target)) {
  graph::ops::ExpectNoComplex(program);
}

void Graph::Apply(Policy policy) {
  Merger merger(GroupGraph(program_, fetch_ids_, fusion_groups), target_, refusals_);
  policy(merger);
  policies_.push_back(policy);
  const GroupGraph& graph = merger.graph();
  fusion_groups.clear();
  for (const GroupId group : graph.InOrder())
    fusion_groups.push_back(graph.Describe(graph.members(group), {group}));
}

void Graph::Replace(graph::Program program) {
  program_ = std::move(program);
  fusion_groups.clear();
  refusals_.clear();
  for (const Policy policy : std::exchange(policies_, {})) Apply(policy);
}

void Graph::Append(const std::vector<graph::Instruction>& ops) {
  std::vector<graph::Instruction> all = program_.instructions();
  for (const graph::Instruction& op : ops) {
    const auto position = static_cast<int>(all.size());
    fusion_groups.push_back({{position}, {position}, position});
    all.push_back(op);
  }
  program_ = {program_.GetInputs(), std::move(all)};
  Apply(KeepApart);
}

std::string Graph::ReasonBetween(const Group& a, const Group& b) const {
  const auto links_of = [](const Group& group) {
    return group.links.empty() ? std::span(&group, 1) : std::span(group.links);
  };
  for (const Group& one : links_of(a)) {
    for (const Group& other : links_of(b)) {
      const auto refusal = refusals_.find(std::minmax(one.root, other.root));
      if (refusal != refusals_.end()) return refusal->second;
    }
  }
  return "no fusion pass proposed to merge them";
}

}  // namespace cinn::fusion
