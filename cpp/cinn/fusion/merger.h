// The merge engine. A policy proposes merges; this makes those that form no cycle, give one kernel
// of a bounded size and do not raise the estimated time, and keeps the reason for each refusal.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "cinn/fusion/group_graph.h"
#include "cinn/kernel/kernel.h"

namespace cinn::fusion {

class Merger {
 public:
  Merger(GroupGraph graph, const Target& target, Graph::Refusals& refusals);

  const GroupGraph& graph() const { return graph_; }

  /// On success, `into` holds both.
  bool TryMerge(GroupId into, GroupId from);
  /// Has each consumer that is no routine compute the group's values for itself.
  bool TryCopy(GroupId group);
  /// Records a policy's own reason not to merge. Always false.
  bool Refuse(GroupId a, GroupId b, std::string reason);

  /// Offers each group to `grow`, which gives the groups that it changed, until it changes none.
  /// A changed group waits for the others, so a long chain merges in pairs, not one op at a time.
  void Repeat(const std::function<std::vector<GroupId>(GroupId)>& grow);

  /// The shape of all its results, if its ops are pointwise or copied views.
  const std::optional<Shape>& PointwiseShape(GroupId group) const { return states_[group].shape; }
  bool IsRoutine(GroupId group) const;

 private:
  struct State {
    std::optional<Shape> shape;
    bool has_views = false;
    std::optional<double> time;
    int version = 0;  // New with each change to the group.
  };

  void SetState(GroupId group, State state);
  /// Why a group of these members would be too large; empty if it would not.
  std::string ExceedsLimits(const GroupGraph::Members& members,
                            const std::vector<GroupId>& replaced) const;
  bool IsFreeToCopy(GroupId group, GroupId consumer) const;
  double TimeOf(GroupId group);
  /// As EstimateTime, which it asks once for each structure.
  double Estimated(const Group& group, kernel::Limits limits);

  GroupGraph graph_;
  const Target& target_;
  Graph::Refusals& refusals_;
  std::vector<State> states_;
  int versions_ = 0;
  std::set<std::pair<int, int>> tried_;  // The versions whose merge has been estimated.
  /// By structure and limits: a time, or why there is no such kernel.
  std::unordered_map<std::string, std::variant<double, kernel::TooComplex>> estimates_;
};

}  // namespace cinn::fusion
