// The gradient of `scatter`, in each of its modes.
#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/gradients/term.h"
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

/// The slices that a `scatter` writes, in tensors of the shape of its first operand.
class Slices {
 public:
  explicit Slices(Backward& g)
      : b_(g.b), op_(g.op), index_(g.Operand(2)), axis_(WorkingAxis(g.op)) {}

  Term In(const Term& x) const {
    const Variable seen = Reshaped(b_, x.value(), ShapeAsSeen(op_));
    return {b_,
            Conformed(b_, b_.Op("take", {seen, index_}, {kAxis(axis_)}), op_.inputs[1].shape())};
  }

  Term Combined(const Term& x, const Term& values, const std::string& mode) const {
    return {b_, Scattered(b_, x.value(), {{.seen_as = op_[kSeenAs]}, values.value(), index_, axis_},
                          mode)};
  }

  /// Whether each slice of the updates is the last one for its position.
  Term AreLast() const {
    Shape line(op_.inputs[1].rank(), 1);
    line[axis_] = op_.inputs[1].shape()[axis_];
    const Variable turns = Positions(b_, index_.shape(), 0);
    const Variable last =
        b_.Op("scatter", {Fill(b_, {ShapeAsSeen(op_)[axis_]}, 0, Int(64)), turns, index_});
    return {b_, Reshaped(b_, b_.Equal(b_.Op("take", {last, index_}), turns), line)};
  }

 private:
  Builder& b_;
  const Operation& op_;
  Variable index_;
  int64_t axis_;
};

void AssignGradient(Backward& g, const Slices& slices, const Term& gradient) {
  if (g.Wants(1)) {
    const Term taken = slices.In(gradient);
    const bool is_single = g.op.inputs[2].shape()[0] == 1;
    g.Add(1, (is_single ? taken : Where(slices.AreLast(), taken, 0)).value());
  }
  g.Add(0, slices.Combined(gradient, {g.b, Zeros(g.b, *g.op.inputs[1])}, "assign").value());
}

/// A factor of 0 gets the product of the others, which no division gives.
void ProductGradient(Backward& g, const Slices& slices, const Term& gradient) {
  Builder& b = g.b;
  const Term factors(b, g.Operand(1));
  g.Add(0, slices.Combined(gradient, factors, "mul").value());
  const Term is_zero = Equals(factors, 0);
  const Term divisors = Where(is_zero, 1, factors);
  const Term own(b, b.Cast(is_zero.value(), g.op.output().type()));
  const Term zeros = slices.In(slices.Combined({b, Zeros(b, *g.op.output())}, own, "add"));
  const Term product =
      slices.In(slices.Combined(gradient * Term(b, g.Operand(0)), divisors, "mul"));
  g.Add(1, Where(zeros > own, 0, product / divisors).value());
}

/// The values that equal the extremum share its gradient.
void ExtremumGradient(Backward& g, const Slices& slices, const Term& gradient) {
  Builder& b = g.b;
  const auto hits = [&](size_t operand, const Term& extremum) {
    return Term(b, b.Cast(b.Equal(g.Operand(operand), extremum.value()), g.op.output().type()));
  };
  const Term result(b, g.Result());
  const Term own = hits(0, result);
  const Term given = hits(1, slices.In(result));
  const Term share = gradient / slices.Combined(own, given, "add");
  g.Add(0, (own * share).value());
  g.Add(1, (given * slices.In(share)).value());
}

void ScatterGradient(Backward& g) {
  const Slices slices(g);
  const Term gradient(g.b, g.Gradient());
  if (g.op[kMode] == "assign") return AssignGradient(g, slices, gradient);
  if (g.op[kMode] == "mul") return ProductGradient(g, slices, gradient);
  if (g.op[kMode] != "add") return ExtremumGradient(g, slices, gradient);
  if (g.Wants(1)) g.Add(1, slices.In(gradient).value());
  g.Add(0, gradient.value());
}

}  // namespace

void AddScatterGradient(OpTable& table) { SetGradient(table, {"scatter"}, ScatterGradient); }

}  // namespace cinn::graph::ops
