// The two policies that give CINN's group counts. A group's size is that of its first op's result.
#include <algorithm>

#include "cinn/frontend/passes/passes.h"
#include "cinn/fusion/merger.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/reduce.h"

namespace cinn::frontend {

using namespace fusion;
namespace {

using graph::Operation;
using graph::OpKind;
using graph::ops::ReducedDimensions;

constexpr const char* kMoved = "a fetched or reduced value would be read at other positions";

struct Summary {
  Summary(const GroupGraph& graph, GroupId group) {
    const Operation& root = graph.op(group);
    if (!root.outputs.empty()) size = ElementCount(root.output().shape());
    for (const int position : graph.members(group).positions) {
      const Operation& op = graph.op(position);
      kind = std::max(kind, op.def->kind);
      if (op.def->kind == OpKind::kReduce) reduce = &op;
    }
  }

  OpKind kind = OpKind::kElementwise;  // The strongest.
  Dim size;
  const Operation* reduce = nullptr;  // All of a group's match.
};

bool Match(const Operation& a, const Operation& b) {
  return a.inputs[0].shape() == b.inputs[0].shape() && a.output().shape() == b.output().shape() &&
         ReducedDimensions(a) == ReducedDimensions(b);
}

bool ReducesInnermost(const Operation& reduce) {
  const graph::Ints axes = ReducedDimensions(reduce);
  const auto rest = std::span(reduce.inputs[0].shape()).subspan(axes.empty() ? 0 : axes.back() + 1);
  return ElementCount(rest) == 1;
}

/// What binds both policies. Empty if nothing keeps the two apart.
std::string Conflict(const Summary& a, const Summary& b) {
  if (std::max(a.kind, b.kind) == OpKind::kOpaque) return "an opaque op stays alone";
  if (a.reduce != nullptr && b.reduce != nullptr && !Match(*a.reduce, *b.reduce))
    return "their reductions differ in shape or axes";
  return "";
}

/// A value that is read at other positions is computed again there, which these two kinds are not.
bool MustStayInPlace(const GroupGraph& graph, int producer) {
  return graph.IsFetched(producer) || Summary(graph, graph.owner(producer)).reduce != nullptr;
}

/// Whether an injective op of `consumer` reads such a value of `group`.
bool Moves(const GroupGraph& graph, GroupId consumer, GroupId group) {
  for (const int reader : graph.members(consumer).positions) {
    if (graph.op(reader).def->kind != OpKind::kInjective) continue;
    for (const ValueId operand : graph.operands(reader)) {
      const int producer = graph.producer(operand);
      if (producer >= 0 && graph.owner(producer) == group && MustStayInPlace(graph, producer))
        return true;
    }
  }
  return false;
}

std::string ReasonToKeepOut(const GroupGraph& graph, int producer, int reader) {
  const Summary from(graph, graph.owner(producer));
  const Summary into(graph, graph.owner(reader));
  if (std::string conflict = Conflict(from, into); !conflict.empty()) return conflict;
  const auto is_inside = [&](int other) { return graph.owner(other) == graph.owner(reader); };
  if (!std::ranges::all_of(graph.Readers(producer), is_inside))
    return "other groups read the value too";
  const bool same_size = from.size == into.size;
  if (into.reduce != nullptr && !same_size) {
    if (from.size != ElementCount(into.reduce->inputs[0].shape())) return "their sizes differ";
    if (!ReducesInnermost(*into.reduce)) return "the reduction is not over the innermost axis";
  }
  const bool moves =
      (into.reduce == nullptr && !same_size) || graph.op(reader).def->kind == OpKind::kInjective;
  return moves && MustStayInPlace(graph, producer) ? kMoved : "";
}

bool TryMergeEqual(Merger& merger, GroupId into, GroupId from) {
  const Summary a(merger.graph(), into);
  const Summary b(merger.graph(), from);
  if (std::string conflict = Conflict(a, b); !conflict.empty())
    return merger.Refuse(into, from, conflict);
  if (a.size != b.size) return merger.Refuse(into, from, "their sizes differ");
  if (Moves(merger.graph(), into, from) || Moves(merger.graph(), from, into))
    return merger.Refuse(into, from, kMoved);
  return merger.TryMerge(into, from);
}

/// Its consumers and producers, and the groups that read a producer or an input that it reads.
std::vector<GroupId> Neighbours(const GroupGraph& graph, GroupId group) {
  std::set<GroupId> found;
  const auto add = [&](const auto& groups) { found.insert(groups.begin(), groups.end()); };
  add(graph.Consumers(group));
  add(graph.Producers(group));
  for (const GroupId producer : graph.Producers(group)) add(graph.Consumers(producer));
  for (const ValueId input : graph.members(group).inputs) add(graph.Takers(input));
  found.erase(group);
  return {found.begin(), found.end()};
}

bool MayRecompute(const GroupGraph& graph, GroupId group) {
  const auto is_result = [&](int op) { return graph.IsFetched(op) || graph.Readers(op).empty(); };
  const auto is_opaque = [&](GroupId other) {
    return Summary(graph, other).kind == OpKind::kOpaque;
  };
  return Summary(graph, group).kind == OpKind::kElementwise &&
         std::ranges::none_of(graph.members(group).positions, is_result) &&
         std::ranges::none_of(graph.Consumers(group), is_opaque);
}

}  // namespace

void FuseOps(Merger& merger) {
  const GroupGraph& graph = merger.graph();
  for (int reader = graph.op_count(); reader-- > 0;) {
    for (const ValueId operand : graph.operands(reader)) {
      const int producer = graph.producer(operand);
      const GroupId into = graph.owner(reader);
      const GroupId from = producer < 0 ? -1 : graph.owner(producer);
      if (into < 0 || from < 0 || into == from) continue;
      if (std::string reason = ReasonToKeepOut(graph, producer, reader); !reason.empty()) {
        merger.Refuse(into, from, std::move(reason));
      } else {
        merger.TryMerge(into, from);
      }
    }
  }
}

void MergeGroups(Merger& merger) {
  const GroupGraph& graph = merger.graph();
  merger.Repeat([&](GroupId group) -> std::vector<GroupId> {
    for (const GroupId other : Neighbours(graph, group)) {
      if (TryMergeEqual(merger, group, other)) return {group};
    }
    std::vector<GroupId> consumers = graph.Consumers(group);
    if (MayRecompute(graph, group) && merger.TryCopy(group)) return consumers;
    return {};
  });
}

}  // namespace cinn::frontend
