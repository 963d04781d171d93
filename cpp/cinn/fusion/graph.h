// A program with its ops gathered into groups. A group is one kernel.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cinn/common/target.h"
#include "cinn/graph/program.h"

namespace cinn::fusion {

struct Group {
  std::vector<int> positions;  // Of its ops in the program, in order. Some may be copies.
  std::vector<int> owned;      // Those whose results other groups get from this one.
  int root = 0;                // The op that started it.
  std::vector<graph::Instruction> ops;
  graph::Variables inputs;
  graph::Variables outputs;
  std::vector<Group> links;  // The groups that it was, if it is a chain. See chains.h.
};

class Graph {
 public:
  /// A grouping pass.
  using Policy = void (*)(class Merger&);
  /// Why two groups, named by their roots, did not merge.
  using Refusals = std::map<std::pair<int, int>, std::string>;

  Graph(const graph::Program& program, const Target& target) : Graph(program, {}, target) {}
  Graph(const graph::Program& program, graph::IdSet fetch_ids, Target target);

  const graph::Program& program() const { return program_; }
  const graph::IdSet& fetch_ids() const { return fetch_ids_; }
  const Target& target() const { return target_; }

  /// Goes on from the present groups, or from one for each op.
  void Apply(Policy policy);
  /// Takes a rewritten program, and groups it as the present one was grouped.
  void Replace(graph::Program program);
  /// Adds ops at the end of a grouped program, each as a group of its own.
  void Append(const std::vector<graph::Instruction>& ops);
  /// Why two groups are not one.
  std::string ReasonBetween(const Group& a, const Group& b) const;

  /// In an order in which they can run. Empty until a grouping pass has run.
  std::vector<Group> fusion_groups;
  /// Whether a group that only copies or sets memory runs without a kernel.
  bool uses_memcpy = false;
  /// Whether the groups that form a chain are compiled as one.
  bool joins_chains = false;

 private:
  graph::Program program_;
  graph::IdSet fetch_ids_;
  Target target_;
  std::vector<Policy> policies_;
  Refusals refusals_;
};

}  // namespace cinn::fusion

namespace cinn::hlir::framework {
using fusion::Graph;
}  // namespace cinn::hlir::framework
