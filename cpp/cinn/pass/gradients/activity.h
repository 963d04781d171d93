// Activity analysis: which values both depend on the sources and reach the program's outputs.
#pragma once

#include <unordered_map>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::pass {

bool IsDifferentiable(const graph::Variable& value);

class Activity {
 public:
  Activity(const graph::Program& program, const graph::IdSet& sources);

  /// `scope` is the program itself, or one of its regions at any depth.
  bool Has(const graph::Program& scope, const graph::Variable& value) const;

 private:
  struct Node {
    std::vector<size_t> next;
    std::vector<size_t> previous;
    bool is_varied = false;
    bool is_useful = false;
  };

  size_t NodeOf(const graph::Program& scope, const std::string& id);
  void Link(size_t from, size_t to);
  void LinkOps(const graph::Program& scope);
  void LinkRegions(const graph::Program& scope, const graph::Operation& op);
  void Mark(std::vector<size_t> pending, std::vector<size_t> Node::* links, bool Node::* mark);

  std::unordered_map<const graph::Program*, std::unordered_map<std::string, size_t>> numbers_;
  std::vector<Node> nodes_;
};

}  // namespace cinn::pass
