// What passes build new loops with.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cinn/graph/builder.h"

namespace cinn::compiler {

/// Appends the ops of a region again, on other operands.
class Replay {
 public:
  Replay(graph::Builder& b, const graph::Program& region, std::span<const graph::Variable> operands)
      : b_(b) {
    Bind(region.GetInputs(), operands);
  }

  void Bind(const graph::Variables& own, std::span<const graph::Variable> values) {
    for (size_t i = 0; i < own.size(); ++i) values_[own[i].id()] = values[i];
  }
  Replay& Append(const std::vector<graph::Instruction>& ops) {
    for (const graph::Instruction& op : ops) {
      Bind(
          op->outputs,
          b_.Append(
              {op->def, Of(op->inputs), op->attributes, {}, op->origin, op->symbols, op->regions}));
    }
    return *this;
  }
  graph::Variables Of(graph::Variables own) const {
    for (graph::Variable& variable : own) variable = values_.at(variable.id());
    return own;
  }

 private:
  graph::Builder& b_;
  std::unordered_map<std::string, graph::Variable> values_;
};

/// A `for` or a `map` with the counter and the origin of `like`.
inline graph::Operation Counted(graph::Builder& b, const graph::OpDef& def,
                                const graph::Operation& like, graph::Variables initial,
                                const graph::Builder::Body& body) {
  graph::Program region = b.BuildRegion(TypesOf(initial), body);
  const graph::Variables& inputs = region.GetInputs();
  initial.insert(initial.end(), inputs.begin() + std::ssize(initial), inputs.end());
  return {&def, std::move(initial), {}, {}, like.origin, like.symbols, {std::move(region)}};
}

}  // namespace cinn::compiler
