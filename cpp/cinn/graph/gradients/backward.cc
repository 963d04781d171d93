#include "cinn/graph/gradients/backward.h"

#include <algorithm>

#include "cinn/graph/gradients/rules.h"

namespace cinn::graph {
namespace {

using ops::Placement;

/// Where the elements at `inner` in a view lie, if the view is at `outer`.
Placement Composed(const Placement& outer, const Placement& inner) {
  Placement both = inner;
  both.starts =
      Placement{outer.shape, outer.starts, outer.axes, outer.steps}.PositionIn({}, inner.starts);
  both.seen_as = outer.seen_as;
  for (size_t a = 0; a < both.shape.size(); ++a) {
    if (both.shape[a] == 1) continue;
    both.steps[a] *= outer.steps[inner.axes[a]];
    both.axes[a] = outer.axes[inner.axes[a]];
  }
  return both;
}

}  // namespace

Backward::Backward(Builder& b, const Operation& op, Primal primal, std::vector<Adjoint> results,
                   std::vector<Adjoint*> operands, bool repeats)
    : b(b),
      op(op),
      repeats(repeats),
      is_masked(std::ranges::any_of(results, &Adjoint::is_masked)),
      primal_(std::move(primal)),
      results_(std::move(results)),
      operands_(std::move(operands)) {}

Variable Backward::RoomyGradient(size_t result) {
  Adjoint& adjoint = results_[result];
  const TensorType& type = *op.outputs[result];
  const Variable sum = adjoint.Sum(b, type);
  adjoint = {.is_masked = adjoint.is_masked};
  adjoint.Add(b, sum, type);
  return sum;
}

Variable Backward::Gradient(size_t result) {
  return Resized(b, RoomyGradient(result), op.outputs[result].shape());
}

void Backward::Add(size_t operand, const Variable& term) {
  if (!Wants(operand)) return;
  const Variable& x = op.inputs[operand];
  AddRoomy(operand, ops::CastTo(b, ops::Conformed(b, term, x.shape()), x.type()));
}

void Backward::AddRoomy(size_t operand, const Variable& term) {
  if (!Wants(operand)) return;
  operands_[operand]->Add(b, term, *op.inputs[operand]);
  operands_[operand]->is_masked |= is_masked;
}

void Backward::Add(size_t operand, Part part) {
  if (!Wants(operand)) return;
  part.values = ops::CastTo(b, part.values, op.inputs[operand].type());
  operands_[operand]->parts.push_back(std::move(part));
  operands_[operand]->is_masked |= is_masked;
}

bool Backward::PassParts(const std::function<bool(Part&)>& move) {
  if (!repeats) return true;
  for (Part& part : std::exchange(results_[0].parts, {}))
    move(part) ? Add(0, std::move(part)) : results_[0].parts.push_back(std::move(part));
  return Has(0);
}

bool Backward::PassParts(const Placement& place) {
  return PassParts([&](Part& part) {
    if (part.index.defined() || !part.place.seen_as.empty() || place.shape != op.output().shape())
      return false;
    part.place = Composed(place, part.place);
    return true;
  });
}

bool Backward::PassReshapedParts() {
  const Shape& own = op.output().shape();
  const Shape& other = op.inputs[0].shape();
  // One that only adds or drops axes of length 1 has a placement, which later views compose with.
  Placement place{own, Shape(other.size()), Ints(own.size()), Shape(own.size(), 1)};
  size_t next = 0;
  bool keeps_axes = true;
  for (size_t a = 0; a < own.size(); ++a) {
    if (own[a] == 1) continue;
    while (next < other.size() && other[next] == 1) ++next;
    keeps_axes &= next < other.size() && other[next] == own[a];
    place.axes[a] = static_cast<int64_t>(next++);
  }
  if (keeps_axes && ElementCount(own) == ElementCount(other)) PassParts(place);
  return PassParts([&](Part& part) {
    if (part.place.seen_as.empty()) part.place.seen_as = own;
    return !own.empty();
  });
}

void Backward::TreatAs(const Operation& meant) const {
  Backward other(b, meant, primal_, results_, operands_, repeats);
  meant.def->gradient(other);
}

Variables PullBack(Builder& b, const Operation& op, const Variable& gradient) {
  std::vector<Adjoint> adjoints(op.inputs.size());
  std::vector<Adjoint*> operands;
  for (Adjoint& adjoint : adjoints) operands.push_back(&adjoint);
  Backward backward(b, op, std::identity(), {{gradient}}, operands, /*repeats=*/false);
  op.def->gradient(backward);
  Variables gradients;
  for (const Variable& x : op.inputs) gradients.push_back(adjoints[gradients.size()].Sum(b, *x));
  return gradients;
}

}  // namespace cinn::graph
