// What new regions are built with.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cinn/graph/builder.h"

namespace cinn::graph {

/// Appends the ops of a region again, on other operands.
class Replay {
 public:
  Replay(Builder& b, const Program& region, std::span<const Variable> operands) : b_(b) {
    Bind(region.GetInputs(), operands);
  }

  void Bind(const Variables& own, std::span<const Variable> values) {
    for (size_t i = 0; i < own.size(); ++i) values_[own[i].id()] = values[i];
  }
  Replay& Append(const std::vector<Instruction>& ops) {
    for (const Instruction& op : ops) {
      Bind(
          op->outputs,
          b_.Append(
              {op->def, Of(op->inputs), op->attributes, {}, op->origin, op->symbols, op->regions}));
    }
    return *this;
  }
  Variables Of(Variables own) const {
    for (Variable& variable : own) variable = values_.at(variable.id());
    return own;
  }

 private:
  Builder& b_;
  std::unordered_map<std::string, Variable> values_;
};

/// A `for` or a `map` with the counter and the origin of `like`.
inline Operation Counted(Builder& b, const OpDef& def, const Operation& like, Variables initial,
                         const Builder::Body& body) {
  Program region = b.BuildRegion(TypesOf(initial), body);
  const Variables& inputs = region.GetInputs();
  initial.insert(initial.end(), inputs.begin() + std::ssize(initial), inputs.end());
  return {&def, std::move(initial), {}, {}, like.origin, like.symbols, {std::move(region)}};
}

}  // namespace cinn::graph
