// The default policy. It makes the merges that are sure to gain first, since they need no estimate.
#include <algorithm>

#include "cinn/fusion/merger.h"
#include "cinn/fusion/policies.h"
#include "cinn/graph/op.h"
#include "cinn/pass/traits.h"

namespace cinn::fusion {
namespace {

using Groups = std::vector<GroupId>;

/// Of the groups that read one value, each is tried with this many of the next ones.
constexpr int kSiblingsTried = 8;

/// Last to first, so that a chain of views goes into its readers one by one.
void CopyViews(Merger& merger, bool with_operands) {
  const GroupGraph& graph = merger.graph();
  const Groups order = graph.InOrder();
  for (size_t i = order.size(); i-- > 0;) {
    const graph::Operation& op = graph.op(order[i]);
    if (op.def->is_view && op.inputs.empty() != with_operands &&
        graph.members(order[i]).owned.size() == 1)
      merger.TryCopy(order[i]);
  }
}

/// Whether a pointwise group makes far more elements than it reads, as pairwise differences do.
bool Expands(const Merger& merger, GroupId group) {
  constexpr double kFewestElements = 1 << 16;  // Fewer stay in the cache, where storing is cheap.
  constexpr double kLeastGrowth = 4;
  const GroupGraph& graph = merger.graph();
  if (!merger.PointwiseShape(group)) return false;
  const double size = pass::EstimatedSize(graph.op(group).output());
  const auto is_small = [&](ValueId input) {
    const int producer = graph.producer(input);
    const bool is_stretched =
        producer >= 0 && graph.op(producer).def->kind == graph::OpKind::kBroadcast;
    return kLeastGrowth * pass::EstimatedSize(is_stretched ? graph.op(producer).inputs[0]
                                                           : graph.variable(input)) <=
           size;
  };
  return size >= kFewestElements && std::ranges::all_of(graph.members(group).inputs, is_small);
}

/// Each reader of such a value computes it again, if that is cheaper than storing it. A gradient
/// often reads one long after the forward program has.
void CopyExpansions(Merger& merger) {
  const GroupGraph& graph = merger.graph();
  for (const GroupId group : graph.InOrder()) {
    if (!graph.Exists(group) || !Expands(merger, group)) continue;
    const Groups consumers = graph.Consumers(group);
    if (consumers.size() > 1) {
      merger.TryCopy(group);
    } else if (!consumers.empty() &&
               merger.PointwiseShape(consumers[0]) == merger.PointwiseShape(group)) {
      merger.TryMerge(consumers[0], group);
    }
  }
}

/// A view of a value that is overwritten may have to be stored first. CopyViews would store the
/// first view of a chain, so this joins the chain from its start, for as long as it does not grow.
void JoinViewsOfOverwritten(Merger& merger) {
  const GroupGraph& graph = merger.graph();
  const Groups order = graph.InOrder();
  graph::IdSet overwritten;  // With their views.
  for (const GroupId group : order) {
    const graph::Operation& op = graph.op(group);
    for (const graph::Overwrite& overwrite : OverwritesOf(op))
      overwritten.insert(op.inputs[overwrite.operand].id());
  }
  const auto is_view = [&](GroupId group) {
    return graph.op(group).def->is_view && graph.op(group).inputs.size() == 1;
  };
  const auto size_of = [&](GroupId group) { return pass::EstimatedSize(graph.op(group).output()); };
  for (const GroupId group : order) {
    if (!graph.Exists(group) || !is_view(group) || graph.members(group).owned.size() != 1 ||
        !overwritten.contains(graph.op(group).inputs[0].id()))
      continue;
    Groups views = graph.Consumers(group);
    std::erase_if(views, std::not_fn(is_view));
    const auto grows = [&](GroupId view) { return size_of(view) > size_of(group); };
    if (!views.empty() && std::ranges::none_of(views, grows) && merger.TryCopy(group))
      overwritten.insert(graph.op(group).output().id());
  }
}

/// Whether `consumer` widens bytes that `producer` makes. If the kernel has to be cut anywhere
/// near, that is the cheapest place, so only an estimate may join the two.
bool PassesBytes(const GroupGraph& graph, GroupId producer, GroupId consumer) {
  const auto& made = graph.members(producer).positions;
  return std::ranges::any_of(graph.members(consumer).positions, [&](int position) {
    const graph::Operation& op = graph.op(position);
    if (op.op_type() != "cast" || !op.inputs[0].type().is_integer() ||
        op.inputs[0].type().bits() != 8 || op.output().type().bits() < 32)
      return false;
    return std::ranges::any_of(
        made, [&](int maker) { return graph.op(maker).outputs[0].id() == op.inputs[0].id(); });
  });
}

Groups JoinPointwise(Merger& merger, GroupId group) {
  if (!merger.PointwiseShape(group)) return {};
  for (const GroupId consumer : merger.graph().Consumers(group)) {
    if (merger.PointwiseShape(consumer) == merger.PointwiseShape(group) &&
        !PassesBytes(merger.graph(), group, consumer) && merger.TryMerge(consumer, group))
      return {consumer};
  }
  return {};
}

Groups JoinNeighbour(Merger& merger, GroupId group) {
  const GroupGraph& graph = merger.graph();
  for (const GroupId consumer : graph.Consumers(group)) {
    if (merger.TryMerge(consumer, group)) return {consumer};
  }
  for (const GroupId producer : graph.Producers(group)) {
    if (merger.TryMerge(group, producer)) return {group};
  }
  return {};
}

/// A write in place must be its kernel's only result, so one of many elements takes its producers
/// before they can join anything else.
Groups JoinWrite(Merger& merger, GroupId group) {
  const GroupGraph& graph = merger.graph();
  const graph::Operation& op = graph.op(group);
  if (op.op_type() != "update" || ElementCount(op.inputs[1].shape()) == 1) return {};
  for (const GroupId producer : graph.Producers(group)) {
    Groups consumers = graph.Consumers(producer);
    if (consumers.size() == 1 ? merger.TryMerge(group, producer)
                              : merger.PointwiseShape(producer) && merger.TryCopy(producer))
      return consumers;
  }
  return {};
}

Groups JoinSibling(Merger& merger, GroupId group) {
  const GroupGraph& graph = merger.graph();
  std::set<GroupId> siblings;
  for (const ValueId input : graph.members(group).inputs) {
    const std::set<GroupId>& takers = graph.Takers(input);
    auto taker = takers.find(group);
    for (int tried = 0; tried < std::min<int64_t>(kSiblingsTried, std::ssize(takers) - 1);
         ++tried) {
      if (++taker == takers.end()) taker = takers.begin();
      siblings.insert(*taker);
    }
  }
  for (const GroupId sibling : siblings) {
    if (merger.TryMerge(group, sibling)) return {group};
  }
  return {};
}

}  // namespace

void Stitch(Merger& merger) {
  CopyViews(merger, /*with_operands=*/false);
  CopyExpansions(merger);
  merger.Repeat([&](GroupId group) { return JoinPointwise(merger, group); });
  JoinViewsOfOverwritten(merger);
  CopyViews(merger, /*with_operands=*/true);
  merger.Repeat([&](GroupId group) { return JoinWrite(merger, group); });
  merger.Repeat([&](GroupId group) { return JoinNeighbour(merger, group); });
  // Siblings come last: merging them could put a cycle in the way of a larger gain.
  merger.Repeat([&](GroupId group) {
    const Groups changed = JoinSibling(merger, group);
    return changed.empty() ? JoinNeighbour(merger, group) : changed;
  });
}

}  // namespace cinn::fusion
