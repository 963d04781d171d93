// What a rule in `OpDef::batch` works with. The rule gives the op's results for all examples, with
// their elements in the right order and a first axis that counts them, or nothing if it does not
// apply. The op's decomposition is tried next, and last a loop over the examples.
#pragma once

#include "cinn/graph/batching/examples.h"
#include "cinn/graph/ops/shorthands.h"

namespace cinn::graph {

class Batching {
 public:
  Batching(const Examples& examples, const Operation& op, const Variables& operands,
           const std::vector<bool>& results_vary)
      : examples(examples),
        b(examples.b),
        count(examples.count),
        op(op),
        operands(operands),
        results_vary(results_vary) {}

  const Examples& examples;
  Builder& b;
  const Dim& count;
  const Operation& op;        // It has the shapes of one example.
  const Variables& operands;  // Each is stacked or shared.
  const std::vector<bool>& results_vary;

  bool Varies(size_t operand) const { return operands[operand].rank() > op.inputs[operand].rank(); }
  Variable Stacked(size_t operand) const;
  Variables AllStacked() const;
  /// An operand with a first axis, of length 1 if it is shared, and then `shape`.
  Variable Seen(size_t operand, Shape shape) const;
  /// The same, with the lengths of 1 that line it up with `rank` axes as a binary op's `axis` says.
  Variable Aligned(size_t operand, int64_t rank, int64_t axis = -1) const;
  Shape WithCount(Shape shape) const;
  /// Appends the op with other operands, and `changes` to its attributes.
  Variables Again(Variables others, Attributes changes = {}) const;
};

namespace ops {

template <class T>
std::vector<T> Prepended(const std::type_identity_t<T>& first, std::vector<T> rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

/// Where an example's axis lies in a stacked value. A negative one still counts from the end.
inline int64_t Shifted(int64_t axis) { return axis < 0 ? axis : axis + 1; }
Ints Shifted(Ints axes);
/// As NumPy's `moveaxis`.
Variable WithAxisMoved(Builder& b, const Variable& x, int64_t from, int64_t to);
/// The value of which `x` is the transpose that swaps the first two axes, or an empty handle. Views
/// and updates go to that value, so a loop can keep each step's rows together.
Variable Unswapped(const Builder& b, const Variable& x);

using BatchRule = decltype(OpDef::batch);
/// Gives `rule` to those of these ops that the table has.
void SetRule(OpTable& table, const BatchRule& rule, std::initializer_list<std::string_view> names);
/// `rule`, for only the uses whose attributes are the same for all examples.
BatchRule IfFixed(BatchRule rule);

// The families of rules, one to a file.
void AddAxisRules(OpTable& table);
void AddPositionRules(OpTable& table);
void AddProductRules(OpTable& table);
void AddSolverRules(OpTable& table);
void AddRegionRules(OpTable& table);

/// All of them. It comes after the table's ops.
void AddBatchRules(OpTable& table);

}  // namespace ops
}  // namespace cinn::graph
