// Groups of ops, the values that pass between them, and an order in which they can run. It knows
// nothing of what makes a good kernel.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cinn/fusion/graph.h"

namespace cinn::fusion {

/// A group goes by the position of the op that started it.
using GroupId = int;
using ValueId = int;
using Ids = std::vector<int>;

class GroupGraph {
 public:
  /// What a group is made of, or would be after a merge. Every list is sorted.
  struct Members {
    Ids positions;
    Ids owned;
    std::vector<ValueId> inputs;
  };

  /// Starts from `groups`, or if there are none, from one for each op.
  GroupGraph(const graph::Program& program, const graph::IdSet& fetched,
             const std::vector<Group>& groups);

  const graph::Operation& op(int position) const { return *program_[position]; }
  int op_count() const { return static_cast<int>(program_.size()); }
  const graph::Variable& variable(ValueId value) const { return values_[value].variable; }
  const Ids& operands(int position) const { return operands_[position]; }
  /// The position of the op that makes `value`, or -1 for an input of the program.
  int producer(ValueId value) const { return values_[value].producer; }
  /// The positions of the ops that read a result of this one.
  Ids Readers(int position) const;
  bool IsFetched(int position) const;
  /// The group that others get this op's results from, or -1 if only copies of it remain.
  GroupId owner(int position) const { return owners_[position]; }

  bool Exists(GroupId group) const { return !groups_[group].positions.empty(); }
  const Members& members(GroupId group) const { return groups_[group]; }
  std::vector<GroupId> InOrder() const;
  std::vector<GroupId> Producers(GroupId group) const;
  std::vector<GroupId> Consumers(GroupId group) const;
  /// Whether `consumer` may compute the results of `group` itself. It may not if it changes one of
  /// them in place, or if it runs after an input of `group` has been changed.
  bool CanRecompute(GroupId consumer, GroupId group) const;
  /// The groups that have `value` as an input.
  const std::set<GroupId>& Takers(ValueId value) const { return values_[value].takers; }

  /// What `into` would be with the ops of `from`, which it owns unless they are copies.
  Members Joined(GroupId into, GroupId from, bool as_copies) const;
  /// What `members` must write, where they take the place of the groups `replaced`.
  std::vector<ValueId> Outputs(const Members& members, const std::vector<GroupId>& replaced) const;
  Group Describe(const Members& members, const std::vector<GroupId>& replaced) const;

  /// A third group that lies on a path between two, so that merging them would make a cycle.
  std::optional<GroupId> Between(GroupId a, GroupId b) const;
  void Merge(GroupId into, GroupId from);
  /// Gives each of `consumers` its own copy of the ops. The group goes once it has no outputs.
  void Copy(GroupId group, const std::vector<GroupId>& consumers);

 private:
  struct Value {
    graph::Variable variable;
    int producer = -1;
    bool fetched = false;
    Ids readers;
    std::set<GroupId> takers;
    int overwriter = -1;  // The position of its last reader, if that changes it in place.
  };

  /// Orders the ops that have effects, those that write in place, and those that define and use
  /// run-time symbols.
  void OrderByEffects();
  /// With the groups that must run first for another reason than their results.
  std::vector<GroupId> Predecessors(GroupId group) const;
  std::vector<GroupId> Successors(GroupId group) const;

  void Assign(GroupId group, Members members);
  std::vector<ValueId> InputsAmong(const Ids& candidates, const Ids& positions) const;
  /// The groups that depend on `start` and run before `limit`, or the reverse if it runs earlier.
  std::vector<GroupId> Reachable(GroupId start, GroupId limit) const;

  const graph::Program& program_;
  bool fetches_unread_;
  std::vector<Value> values_;
  std::vector<Ids> operands_;  // These five are by position.
  std::vector<Ids> follows_;   // The ops that must run earlier, though it reads nothing of theirs.
  std::vector<Ids> precedes_;
  std::vector<Ids> results_;
  std::vector<GroupId> owners_;
  std::vector<Members> groups_;
  std::vector<Ids> holders_;  // By position: the groups that have it, if it follows other ops.
  bool has_order_ = false;    // Whether anything but results orders the ops.
  std::vector<int> ranks_;    // A group's is above those of its predecessors.
};

}  // namespace cinn::fusion
