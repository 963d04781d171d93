// Finds the values and symbols of a region that may differ between the examples of a `map`.
#pragma once

#include <vector>

#include "cinn/graph/program.h"

namespace cinn::graph {

class Variation {
 public:
  /// Some ops of the region, which follow one another.
  struct Step {
    enum Kind : uint8_t {
      kShared,   // One op, which does the same for all examples.
      kBatched,  // One op whose operands and results each have one shape for all examples.
      kRagged,   // They start with an op whose results' lengths vary, and end when none is in use.
    };
    Kind kind;
    std::span<const Instruction> ops;
    Variables results;  // For kRagged, those that are read afterwards.
  };

  /// `inputs` says of each of the region's whether it varies, and `symbols` are those that do.
  Variation(const Program& region, const std::vector<bool>& inputs, std::vector<ir::Expr> symbols);

  const std::vector<Step>& steps() const { return steps_; }
  std::vector<bool> Vary(std::span<const Variable> values) const;
  /// Whether one of its lengths varies.
  bool IsRagged(const Variable& value) const;

 private:
  bool Varies(const Dim& size) const;
  bool Varies(const Operation& op) const;
  bool StartsRagged(const Operation& op) const;
  std::vector<bool> ResultsThatVary(const Operation& op) const;
  Step RaggedFrom(const Program& region, size_t first);

  IdSet values_;
  std::vector<ir::Expr> symbols_;
  std::vector<Step> steps_;
};

}  // namespace cinn::graph
