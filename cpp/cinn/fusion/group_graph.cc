#include "cinn/fusion/group_graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cinn/graph/op.h"

namespace cinn::fusion {
namespace {

Ids Sorted(Ids ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Ids Union(const Ids& a, const Ids& b) {
  Ids both;
  both.reserve(a.size() + b.size());
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

}  // namespace

GroupGraph::GroupGraph(const graph::Program& program, const graph::IdSet& fetched,
                       const std::vector<Group>& groups)
    : program_(program),
      fetches_unread_(fetched.empty()),
      operands_(program.size()),
      follows_(program.size()),
      precedes_(program.size()),
      results_(program.size()),
      owners_(program.size(), -1),
      groups_(program.size()),
      holders_(program.size()),
      ranks_(program.size()) {
  std::unordered_map<std::string_view, ValueId> ids;
  const auto value_of = [&](const graph::Variable& variable, int producer) {
    const auto [entry, is_new] = ids.try_emplace(variable.id(), values_.size());
    if (is_new) values_.push_back({variable, producer, fetched.contains(variable.id())});
    return entry->second;
  };
  for (int position = 0; position < op_count(); ++position) {
    for (const graph::Variable& input : op(position).inputs) {
      operands_[position].push_back(value_of(input, -1));
      values_[operands_[position].back()].readers.push_back(position);
    }
    for (const graph::Variable& output : op(position).outputs)
      results_[position].push_back(value_of(output, position));
  }
  OrderByEffects();

  int rank = 0;
  const auto add = [&](GroupId id, const Ids& positions, const Ids& owned) {
    Ids operands;
    for (const int position : positions)
      operands.insert(operands.end(), operands_[position].begin(), operands_[position].end());
    Assign(id, {positions, owned, InputsAmong(Sorted(operands), positions)});
    ranks_[id] = rank++;
  };
  for (const Group& group : groups) add(group.root, group.positions, group.owned);
  for (int position = 0; groups.empty() && position < op_count(); ++position)
    add(position, {position}, {position});
}

void GroupGraph::OrderByEffects() {
  std::unordered_map<ir::Expr, int> definers;
  int last_effect = -1;
  Ids writes;  // Since the last effect.
  for (int position = 0; position < op_count(); ++position) {
    const graph::Operation& here = op(position);
    Ids& earlier = follows_[position];
    for (const ir::Expr& symbol : definers.empty() ? std::vector<ir::Expr>() : SymbolsIn(here)) {
      if (definers.contains(symbol)) earlier.push_back(definers.at(symbol));
    }
    for (const ir::Expr& symbol : here.lasting_symbols()) definers.emplace(symbol, position);

    const std::vector<graph::Overwrite> overwrites = OverwritesOf(here);
    for (const graph::Overwrite& overwrite : overwrites) {
      Value& old = values_[operands_[position][overwrite.operand]];
      if (!old.fetched && old.readers.back() == position) old.overwriter = position;
    }
    const bool has_effects = here.has_effects();
    if (last_effect >= 0 && (has_effects || !overwrites.empty())) earlier.push_back(last_effect);
    if (has_effects) {
      std::ranges::copy(std::exchange(writes, {}), std::back_inserter(earlier));
      last_effect = position;
    } else if (!overwrites.empty()) {
      writes.push_back(position);
    }
    for (const int other : earlier) precedes_[other].push_back(position);
    has_order_ |= !earlier.empty() || !overwrites.empty();
  }
}

std::vector<GroupId> GroupGraph::Predecessors(GroupId group) const {
  Ids earlier = Producers(group);
  if (!has_order_) return earlier;
  for (const int position : groups_[group].positions) {
    for (const int other : follows_[position]) earlier.push_back(owners_[other]);
  }
  for (const ValueId input : groups_[group].inputs) {
    const Value& value = values_[input];
    if (value.overwriter >= 0 && owners_[value.overwriter] == group)
      earlier.insert(earlier.end(), value.takers.begin(), value.takers.end());
  }
  std::erase_if(earlier, [&](GroupId other) { return other == group || other < 0; });
  return Sorted(std::move(earlier));
}

std::vector<GroupId> GroupGraph::Successors(GroupId group) const {
  Ids later = Consumers(group);
  if (!has_order_) return later;
  for (const int position : groups_[group].owned) {
    for (const int other : precedes_[position])
      later.insert(later.end(), holders_[other].begin(), holders_[other].end());
  }
  for (const ValueId input : groups_[group].inputs) {
    if (const int overwriter = values_[input].overwriter; overwriter >= 0)
      later.push_back(owners_[overwriter]);
  }
  std::erase_if(later, [&](GroupId other) { return other == group || other < 0; });
  return Sorted(std::move(later));
}

bool GroupGraph::CanRecompute(GroupId consumer, GroupId group) const {
  if (!has_order_) return true;
  const auto overwriter_of = [&](ValueId value) {
    return values_[value].overwriter < 0 ? -1 : owners_[values_[value].overwriter];
  };
  for (const int position : groups_[group].positions) {
    if (op(position).def->overwrites != nullptr) return false;
    for (const ValueId result : results_[position]) {
      for (const int reader : values_[result].readers) {
        if (owners_[reader] == consumer && op(reader).def->overwrites != nullptr &&
            operands_[reader][0] == result)
          return false;
      }
    }
  }
  return std::ranges::all_of(groups_[group].inputs, [&](ValueId input) {
    return overwriter_of(input) < 0 || ranks_[consumer] <= ranks_[overwriter_of(input)];
  });
}

Ids GroupGraph::Readers(int position) const {
  Ids readers;
  for (const ValueId value : results_[position]) readers = Union(readers, values_[value].readers);
  return readers;
}

bool GroupGraph::IsFetched(int position) const {
  return std::ranges::any_of(results_[position], [&](ValueId v) { return values_[v].fetched; });
}

std::vector<GroupId> GroupGraph::InOrder() const {
  std::vector<GroupId> order;
  for (GroupId group = 0; group < op_count(); ++group) {
    if (Exists(group)) order.push_back(group);
  }
  std::ranges::sort(order, {}, [&](GroupId group) { return ranks_[group]; });
  return order;
}

std::vector<GroupId> GroupGraph::Producers(GroupId group) const {
  Ids producers;
  for (const ValueId input : groups_[group].inputs) {
    if (producer(input) >= 0) producers.push_back(owners_[producer(input)]);
  }
  return Sorted(std::move(producers));
}

std::vector<GroupId> GroupGraph::Consumers(GroupId group) const {
  Ids consumers;
  for (const int position : groups_[group].owned) {
    for (const ValueId value : results_[position])
      consumers.insert(consumers.end(), Takers(value).begin(), Takers(value).end());
  }
  return Sorted(std::move(consumers));
}

std::vector<ValueId> GroupGraph::InputsAmong(const Ids& candidates, const Ids& positions) const {
  Ids inputs = candidates;
  std::erase_if(inputs,
                [&](ValueId v) { return std::ranges::binary_search(positions, producer(v)); });
  return inputs;
}

GroupGraph::Members GroupGraph::Joined(GroupId into, GroupId from, bool as_copies) const {
  const Members& a = groups_[into];
  const Members& b = groups_[from];
  Members joined{Union(a.positions, b.positions), as_copies ? a.owned : Union(a.owned, b.owned)};
  joined.inputs = InputsAmong(Union(a.inputs, b.inputs), joined.positions);
  return joined;
}

std::vector<ValueId> GroupGraph::Outputs(const Members& members,
                                         const std::vector<GroupId>& replaced) const {
  const auto is_outside = [&](GroupId taker) { return std::ranges::count(replaced, taker) == 0; };
  std::vector<ValueId> outputs;
  for (const int position : members.owned) {
    for (const ValueId id : results_[position]) {
      const Value& value = values_[id];
      if (value.fetched || (fetches_unread_ && value.readers.empty()) ||
          std::ranges::any_of(value.takers, is_outside) || op(position).has_effects())
        outputs.push_back(id);
    }
  }
  return outputs;
}

Group GroupGraph::Describe(const Members& members, const std::vector<GroupId>& replaced) const {
  Group group{members.positions, members.owned, replaced[0]};
  for (const int position : members.positions) group.ops.push_back(program_[position]);
  for (const ValueId input : members.inputs) group.inputs.push_back(variable(input));
  for (const ValueId output : Outputs(members, replaced)) group.outputs.push_back(variable(output));
  return group;
}

std::vector<GroupId> GroupGraph::Reachable(GroupId start, GroupId limit) const {
  const bool forward = ranks_[start] < ranks_[limit];
  std::vector<GroupId> found = {start};
  std::unordered_set<GroupId> seen;
  for (size_t i = 0; i < found.size(); ++i) {
    for (const GroupId next : forward ? Successors(found[i]) : Predecessors(found[i])) {
      const bool within = forward ? ranks_[next] < ranks_[limit] : ranks_[next] > ranks_[limit];
      if (within && seen.insert(next).second) found.push_back(next);
    }
  }
  found.erase(found.begin());
  return found;
}

std::optional<GroupId> GroupGraph::Between(GroupId a, GroupId b) const {
  if (ranks_[a] > ranks_[b]) std::swap(a, b);
  const std::vector<GroupId> predecessors = Predecessors(b);
  for (const GroupId later : Reachable(a, b)) {
    if (std::ranges::binary_search(predecessors, later)) return later;
  }
  return {};
}

void GroupGraph::Merge(GroupId into, GroupId from) {
  // Of the groups that run between the two, those that the later one needs go before the merged
  // group, and those that need the earlier one after it. They share out the ranks that they had.
  const auto by_rank = [&](GroupId group) { return ranks_[group]; };
  const auto [first, last] = std::ranges::minmax({into, from}, {}, by_rank);
  std::vector<GroupId> order = Reachable(last, first);
  std::vector<GroupId> after = Reachable(first, last);
  std::ranges::sort(order, {}, by_rank);
  std::ranges::sort(after, {}, by_rank);
  order.insert(order.end(), {from, into});
  order.insert(order.end(), after.begin(), after.end());
  Ids ranks;
  std::ranges::transform(order, std::back_inserter(ranks), by_rank);
  std::ranges::sort(ranks);
  for (size_t i = 0; i < order.size(); ++i) ranks_[order[i]] = ranks[i];

  Members joined = Joined(into, from, /*as_copies=*/false);
  Assign(from, {});
  Assign(into, std::move(joined));
}

void GroupGraph::Copy(GroupId group, const std::vector<GroupId>& consumers) {
  for (const GroupId consumer : consumers)
    Assign(consumer, Joined(consumer, group, /*as_copies=*/true));
  if (Outputs(groups_[group], {}).empty()) Assign(group, {});
}

void GroupGraph::Assign(GroupId group, Members members) {
  const Members old = std::exchange(groups_[group], std::move(members));
  const Members& now = groups_[group];
  for (const ValueId input : old.inputs) {
    if (!std::ranges::binary_search(now.inputs, input)) values_[input].takers.erase(group);
  }
  for (const ValueId input : now.inputs) values_[input].takers.insert(group);
  for (const int position : old.positions) std::erase(holders_[position], group);
  for (const int position : now.positions) {
    if (!follows_[position].empty()) holders_[position].push_back(group);
  }
  for (const int position : old.owned) owners_[position] = -1;
  for (const int position : now.owned) owners_[position] = group;
}

}  // namespace cinn::fusion
