// What a gradient rule sees of one use of its op. The gradient of a complex value has those for its
// two parts as its own parts, as in PyTorch.
#pragma once

#include "cinn/graph/gradients/adjoint.h"

namespace cinn::graph {

class Backward {
 public:
  /// Gives a value of the forward program where the gradient is built. In a loop that recomputes or
  /// saves it, so a rule asks only for what it needs.
  using Primal = std::function<Variable(const Variable&)>;

  /// An operand whose gradient is not wanted has null. `repeats` says that `op` is in a loop.
  Backward(Builder& b, const Operation& op, Primal primal, std::vector<Adjoint> results,
           std::vector<Adjoint*> operands, bool repeats);

  Variable Operand(size_t operand) const { return primal_(op.inputs[operand]); }
  Variable Result(size_t result = 0) const { return primal_(op.outputs[result]); }
  bool Wants(size_t operand) const { return operands_[operand] != nullptr; }
  bool Has(size_t result) const { return !results_[result].empty(); }

  /// That of a result, or zeros.
  Variable Gradient(size_t result = 0);
  /// The same, but it may be roomy.
  Variable RoomyGradient(size_t result = 0);

  /// Each adds to the gradient of an operand, if that is wanted.
  void Add(size_t operand, const Variable& term);
  void AddRoomy(size_t operand, const Variable& term);
  void Add(size_t operand, Part part);

  /// For a result that is the first operand's elements at `place`. In a loop, it passes the parts
  /// of the gradient on as parts of the operand's. It says whether `Gradient` has anything left.
  bool PassParts(const ops::Placement& place);
  /// The same for a result that is a reshape of the first operand.
  bool PassReshapedParts();

  /// Applies the rule of another op, which has the same operands and results.
  void TreatAs(const Operation& meant) const;

  Builder& b;
  const Operation& op;
  const bool repeats;
  /// What `Adjoint::is_masked` is to be for the terms that are added next.
  bool is_masked;

 private:
  bool PassParts(const std::function<bool(Part&)>& move);

  Primal primal_;
  std::vector<Adjoint> results_;
  std::vector<Adjoint*> operands_;
};

/// The gradient for each operand of `op`, which has a rule and one result, from that result's.
Variables PullBack(Builder& b, const Operation& op, const Variable& gradient);

}  // namespace cinn::graph
