#include "cinn/fusion/merger.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "cinn/common/interrupt.h"
#include "cinn/fusion/cost.h"
#include "cinn/fusion/structure.h"
#include "cinn/graph/op.h"

namespace cinn::fusion {
namespace {

using graph::Operation;
using graph::OpKind;

// These bound the time that one kernel takes to compile.
constexpr int64_t kMaxOps = 512;
constexpr int64_t kMaxOpsAndViews = 2 * kMaxOps;
constexpr size_t kMaxBuffers = 64;

/// An op whose every element comes from the operands' elements at the same position.
bool ComputesPointwise(const Operation& op) {
  return op.def->kind == OpKind::kElementwise && !op.def->is_view && op.def->value;
}

std::string Slower(std::string_view what, double time, double instead_of) {
  return Str(what, " would take an estimated ", std::llround(time / 1000), " us instead of ",
             std::llround(instead_of / 1000), " us, as values would be recomputed");
}

}  // namespace

Merger::Merger(GroupGraph graph, const Target& target, Graph::Refusals& refusals)
    : graph_(std::move(graph)), target_(target), refusals_(refusals), states_(graph_.op_count()) {
  for (const GroupId group : graph_.InOrder()) {
    const Operation& op = graph_.op(group);
    const bool pointwise = graph_.members(group).positions.size() == 1 && ComputesPointwise(op);
    SetState(group, pointwise ? State{op.output().shape()} : State{});
  }
}

void Merger::SetState(GroupId group, State state) {
  state.version = versions_++;
  states_[group] = std::move(state);
}

bool Merger::IsRoutine(GroupId group) const { return graph_.op(group).def->is_routine(); }

bool Merger::Refuse(GroupId a, GroupId b, std::string reason) {
  refusals_[std::minmax(a, b)] = std::move(reason);
  return false;
}

double Merger::Estimated(const Group& group, kernel::Limits limits) {
  std::string key = StructureOf(group);
  if (key.empty()) return EstimateTime(group, target_, limits);
  key.push_back(static_cast<char>(limits));
  auto known = estimates_.find(key);
  if (known == estimates_.end()) {
    try {
      known = estimates_.emplace(key, EstimateTime(group, target_, limits)).first;
    } catch (const kernel::TooComplex& why) {
      known = estimates_.emplace(key, why).first;
    }
  }
  if (const auto* why = std::get_if<kernel::TooComplex>(&known->second)) throw *why;
  return std::get<double>(known->second);
}

double Merger::TimeOf(GroupId group) {
  std::optional<double>& time = states_[group].time;
  if (!time)
    time = Estimated(graph_.Describe(graph_.members(group), {group}), kernel::Limits::kNone);
  return *time;
}

std::string Merger::ExceedsLimits(const GroupGraph::Members& members,
                                  const std::vector<GroupId>& replaced) const {
  const auto computes = [&](int position) { return !graph_.op(position).def->is_view; };
  const int64_t size = std::ssize(members.positions);
  if (size > kMaxOpsAndViews ||
      (size > kMaxOps && std::ranges::count_if(members.positions, computes) > kMaxOps))
    return Str("one kernel would have more than ", kMaxOps, " ops");
  if (members.inputs.size() + members.owned.size() <= kMaxBuffers ||
      members.inputs.size() + graph_.Outputs(members, replaced).size() <= kMaxBuffers) {
    return "";
  }
  return Str("one kernel would have more than ", kMaxBuffers, " inputs and outputs");
}

bool Merger::TryMerge(GroupId into, GroupId from) {
  Interruptible::Poll();
  for (const GroupId group : {into, from}) {
    if (IsRoutine(group))
      return Refuse(
          into, from,
          Str(graph_.op(group).op_type(),
              graph_.op(group).regions.empty() ? " runs as a routine" : " has kernels of its own"));
  }
  const GroupGraph::Members joined = graph_.Joined(into, from, /*as_copies=*/false);
  if (std::string reason = ExceedsLimits(joined, {into, from}); !reason.empty())
    return Refuse(into, from, std::move(reason));
  if (const std::optional<GroupId> between = graph_.Between(into, from)) {
    const Operation& op = graph_.op(*between);
    return Refuse(into, from, Str("the kernel with ", op.op_type(), " must run between them"));
  }

  // Pointwise ops of one shape always gain, and asking would take most of a large compile.
  const State& a = states_[into];
  const State& b = states_[from];
  State merged;
  if (a.shape && a.shape == b.shape && !a.has_views && !b.has_views) {
    merged.shape = a.shape;
  } else {
    if (!tried_.emplace(std::minmax(a.version, b.version)).second) return false;
    try {
      merged.time = Estimated(graph_.Describe(joined, {into, from}), kernel::Limits::kFusion);
      const double apart = TimeOf(into) + TimeOf(from);
      if (*merged.time > apart)
        return Refuse(into, from, Slower("one kernel", *merged.time, apart));
    } catch (const kernel::TooComplex& why) {
      return Refuse(into, from, Str("in one kernel, ", why.what()));
    }
  }
  graph_.Merge(into, from);
  SetState(into, std::move(merged));
  return true;
}

/// A lone view costs nothing where it is read once for each element of a pointwise result.
bool Merger::IsFreeToCopy(GroupId group, GroupId consumer) const {
  const Operation& op = graph_.op(group);
  if (graph_.members(group).positions.size() > 1 || !op.def->is_view) return false;
  if (op.inputs.empty()) return true;
  const Ids& positions = graph_.members(consumer).positions;
  return states_[consumer].shape && std::ranges::all_of(graph_.Readers(group), [&](int reader) {
           return ComputesPointwise(graph_.op(reader)) ||
                  !std::ranges::binary_search(positions, reader);
         });
}

bool Merger::TryCopy(GroupId group) {
  Interruptible::Poll();
  std::vector<GroupId> consumers = graph_.Consumers(group);
  std::erase_if(consumers, [&](GroupId consumer) {
    return IsRoutine(consumer) || !graph_.CanRecompute(consumer, group);
  });
  if (consumers.empty() || IsRoutine(group)) return false;
  const bool stays = !graph_.Outputs(graph_.members(group), consumers).empty();

  std::vector<State> states;
  double with_copies = 0;
  double without = 0;
  for (const GroupId consumer : consumers) {
    const GroupGraph::Members joined = graph_.Joined(consumer, group, /*as_copies=*/true);
    if (std::string reason = ExceedsLimits(joined, {consumer}); !reason.empty())
      return Refuse(group, consumer, std::move(reason));
    if (IsFreeToCopy(group, consumer)) {
      states.push_back({states_[consumer].shape,
                        states_[consumer].has_views || !graph_.op(group).inputs.empty()});
      continue;
    }
    try {
      const double time = Estimated(graph_.Describe(joined, {consumer}), kernel::Limits::kFusion);
      states.push_back({.time = time});
      without += TimeOf(consumer) + (with_copies == 0 && !stays ? TimeOf(group) : 0);
      with_copies += time;
    } catch (const kernel::TooComplex& why) {
      return Refuse(group, consumer, Str("in one kernel, ", why.what()));
    }
  }
  if (with_copies > without) {
    for (const GroupId consumer : consumers)
      Refuse(group, consumer, Slower("copies", with_copies, without));
    return false;
  }
  graph_.Copy(group, consumers);
  SetState(group, {states_[group].shape, states_[group].has_views});
  for (size_t i = 0; i < consumers.size(); ++i) SetState(consumers[i], std::move(states[i]));
  return true;
}

void Merger::Repeat(const std::function<std::vector<GroupId>(GroupId)>& grow) {
  // An entry counts only if it is the group's latest.
  std::deque<std::pair<GroupId, int>> waiting;
  std::vector<int> latest(graph_.op_count());
  for (const GroupId group : graph_.InOrder()) waiting.emplace_back(group, 0);
  for (; !waiting.empty(); waiting.pop_front()) {
    const auto [group, entry] = waiting.front();
    if (entry != latest[group] || !graph_.Exists(group)) continue;
    for (const GroupId changed : grow(group)) waiting.emplace_back(changed, ++latest[changed]);
  }
}

}  // namespace cinn::fusion
