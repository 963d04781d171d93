#include "cinn/graph/ops/bins.h"

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

/// The fields of Bins, in order.
constexpr AttrKey<Shape> kBins{"bins"};

Bins BinsOf(const Operation& op) {
  const Shape& fields = op[kBins];
  if (fields.size() != 5) {
    throw ValueError("expected a count, a step, a begin, an end and a divisor, got ",
                     ListStr(fields));
  }
  return {fields[0], fields[1], fields[2], fields[3], fields[4]};
}

void InferBins(const Operation& op, Inference& out) {
  const Bins bins = BinsOf(op);
  out.Require(bins.divisor - 1, Str("expected a divisor of 1 or more, got ", bins.divisor));
  Shape shape = op.inputs[0].shape();
  shape[NormalizeAxis(op[kAxis], std::ssize(shape))] = bins.count;
  shape.push_back(bins.width());
  out.Result(op.inputs[0].type(), shape);
}

Expr BinsValue(Element& e) {
  const Variable& x = e.op.inputs[0];
  const Bins bins = BinsOf(e.op);
  const int64_t axis = NormalizeAxis(e.op[kAxis], x.rank());
  const Dim start = e.index[axis] * bins.step;
  Index at(e.index.begin(), e.index.end() - 1);
  at[axis] = FloorDiv(start + bins.begin, bins.divisor) + e.index.back();
  Expr inside = Both(IndexLess(-1, at[axis]), IndexLess(at[axis], x.shape()[axis]));
  if (!ExactQuotient(bins.end - bins.begin, bins.divisor))
    inside = Both(inside, IndexLess(at[axis], FloorDiv(start + bins.end, bins.divisor)));
  return Select(inside, e.Read(0, at, inside), Const(x.type(), e.op[kValue]));
}

}  // namespace

Dim Bins::width() const { return CeilDiv(end - begin, divisor); }

Bins Bins::Inverse(const Dim& length) const {
  // Bin i holds p if i * step + begin < (p + 1) * divisor <= i * step + end.
  const Dim rounding = divisor + step - 1;
  return {length, divisor, rounding - end, rounding - begin, step};
}

Variable InBins(Builder& b, Variable x, int64_t first, const std::vector<Bins>& bins, Scalar fill) {
  for (const auto& [count, step, begin, end, divisor] : bins)
    x = b.Op("bins", {x},
             {kAxis(first++), kBins({count, step, begin, end, divisor}), kValue(fill)});
  return x;
}

void AddBins(OpTable& table) {
  table.push_back({.name = "bins",
                   .kind = OpKind::kInjective,
                   .attributes = {kAxis(0), kBins(), kValue(0)},
                   .infer = InferBins,
                   .value = BinsValue});
}

}  // namespace cinn::graph::ops
