#include "cinn/fusion/chains.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "cinn/graph/op.h"
#include "cinn/kernel/chain.h"

namespace cinn::fusion {
namespace {

using graph::Instruction;
using graph::Variable;
using Readers = std::unordered_map<std::string, std::vector<size_t>>;

constexpr size_t kMostLinks = 5;

bool HasProduct(const Group& group) {
  return std::ranges::any_of(group.ops,
                             [](const Instruction& op) { return op->def->is_matrix_product; });
}

bool Overwrites(const Group& group) {
  return std::ranges::any_of(group.ops,
                             [](const Instruction& op) { return op->def->overwrites != nullptr; });
}

/// The groups from `first` to the next product, unless anything else needs their results.
std::vector<size_t> UpToNextProduct(size_t first, const std::vector<Group>& groups,
                                    Readers& readers, const graph::IdSet& fetched) {
  std::vector<size_t> links;
  for (std::set<size_t> waiting = {first}; !waiting.empty() && links.size() < kMostLinks;) {
    const Group& group = groups[links.emplace_back(waiting.extract(waiting.begin()).value())];
    if (group.ops.empty() || group.ops[0]->def->is_routine() || !group.links.empty()) break;
    if (links.size() > 1 && HasProduct(group)) return waiting.empty() ? links : decltype(links)();
    for (const Variable& output : group.outputs) {
      if (fetched.contains(output.id())) return {};
      waiting.insert(readers[output.id()].begin(), readers[output.id()].end());
    }
  }
  return {};
}

std::optional<kernel::Kernel> LowerChain(const std::vector<Group>& links) {
  std::vector<kernel::Kernel> kernels;
  for (const Group& link : links) std::ranges::move(PartsOf(link), std::back_inserter(kernels));
  return !links.empty() && kernels.size() == links.size() ? Chained(kernels) : std::nullopt;
}

Group Joined(std::vector<Group> links) {
  Group whole{.root = links.back().root, .outputs = links.back().outputs};
  std::map<int, Instruction> ops;
  graph::IdSet known;
  for (const Group& link : links) {
    for (size_t i = 0; i < link.ops.size(); ++i) ops.emplace(link.positions[i], link.ops[i]);
    for (const Variable& input : link.inputs) {
      if (known.insert(input.id()).second) whole.inputs.push_back(input);
    }
    known.merge(IdsOf(link.outputs));
  }
  for (const auto& [position, op] : ops) whole.ops.push_back(op);
  whole.links = std::move(links);
  return whole;
}

}  // namespace

std::vector<Group> JoinChains(std::vector<Group> groups, const graph::IdSet& fetched) {
  Readers readers;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Variable& input : groups[i].inputs) readers[input.id()].push_back(i);
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!HasProduct(groups[i])) continue;
    const std::vector<size_t> positions = UpToNextProduct(i, groups, readers, fetched);
    // The chain runs in the turn of its last link, and its inputs must last until then.
    if (positions.empty() ||
        std::ranges::any_of(std::span(groups).subspan(i, positions.back() + 1 - i), Overwrites))
      continue;
    std::vector<Group> links;
    links.reserve(positions.size());
    for (const size_t position : positions) links.push_back(groups[position]);
    try {
      if (!LowerChain(links)) continue;
    } catch (const kernel::TooComplex&) {
      continue;  // The compile of that group reports it.
    }
    for (const size_t position : positions) groups[position] = {};
    groups[positions.back()] = Joined(std::move(links));
  }
  std::erase_if(groups, [](const Group& group) { return group.ops.empty(); });
  return groups;
}

std::vector<kernel::Kernel> PartsOf(const Group& group) {
  if (const std::optional<kernel::Kernel> chain = LowerChain(group.links)) return {*chain};
  return Lower(group.ops, group.outputs, kernel::Limits::kNone);
}

}  // namespace cinn::fusion
