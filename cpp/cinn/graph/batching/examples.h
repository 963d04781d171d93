// Runs the ops of a region for all examples of a `map` at once.
//
// A value that may differ between examples is *stacked*: it has a first axis that counts them. Any
// other is *shared*, and keeps its shape. So its rank tells which of the two a value is.
#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "cinn/graph/batching/expand.h"

namespace cinn::graph {

/// A `for` with the counter of `map`, which stacks the values of these types that `body` gives.
Variables LoopOverExamples(Builder& b, const Operation& map, const std::vector<TensorType>& types,
                           const std::function<Variables()>& body);

class Examples {
 public:
  Examples(Builder& b, const Operation& map, MapOptions options);

  Builder& b;
  const MapOptions options;
  const ir::Expr counter;
  const Dim count;

  /// The region's outputs, each stacked or shared, from such operands.
  Variables Run(const Program& region, std::span<const Variable> operands) const;

  /// `x` stands for values of `rank`. If it is shared, each example gets it.
  Variable Stacked(const Variable& x, int64_t rank) const;
  bool Varies(const Dim& size) const;
  /// Each example's value of a formula that varies, as int64.
  Variable ValuesOf(const Dim& size) const;

  /// Appends `ops` for the one example that `counter` names. It gives their `results`.
  Variables OneExample(const Program& ops, std::span<const Variable> operands) const;

 private:
  /// A symbol that each example reads from an integer of its own.
  struct Size {
    ir::Expr symbol;
    Variable values;
    Origin origin;
  };

  Variables Walk(const Program& region, std::span<const Variable> operands);
  Variables Batched(const Instruction& op, const Variables& operands,
                    const std::vector<bool>& results_vary);
  Variables ByRule(const Operation& op, const Variables& operands,
                   const std::vector<bool>& results_vary) const;
  Variables InLoop(const Program& ops, std::span<const Variable> operands) const;
  std::vector<ir::Expr> VaryingSymbols() const;
  Variable ValuesOfAtom(const ir::Expr& atom) const;

  // The members for symbols are in example_sizes.cc.
  void ReadSize(const Operation& op, const Variable& integers);
  void Require(const Dim& formula, const std::string& message, bool is_index, const Origin& origin);
  Variable Fails(const Operation& check) const;
  void MakeWaitingChecks();

  const Operation& map_;
  std::vector<Size> sizes_;
  std::unordered_set<ir::Expr> required_;
  std::vector<Instruction> checks_;   // Those that have been made. Each is a `require` that varies.
  std::vector<Instruction> waiting_;  // Those that are made together, before the next op.
};

}  // namespace cinn::graph
