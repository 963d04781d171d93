// The positions of the elements that are not zero.
#include "cinn/graph/builder.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph {
namespace {

using namespace attr;
using ops::CastTo;
using ops::Fill;

Variable OffsetsOf(Builder& b, const Variable& kept) {
  // The count is summed apart, so that a program which needs only the count stores no mask.
  const Dim size = ElementCount(kept.shape());
  const Variable ones = CastTo(b, kept, AtWorst(size) < 0x1p31 ? Int(32) : Int(64));
  const Dim count = b.SizeOf(CastTo(b, b.Op("reduce_sum", {ones}), Int(64)), size);
  return b.Op("true_positions", {kept}, {kShape({count})});
}

}  // namespace

Variable Builder::NonZero(In x) {
  if (!x.defined()) throw ValueError("nonzero: expected a variable, got an empty handle");
  const auto reshaped = [&](const Variable& y, const Shape& shape) {
    return Op("reshape", {y}, {kShape(shape), kAllowZero(true)});
  };
  const Variable offsets = OffsetsOf(*this, CastTo(*this, x, Bool()));
  const Dim count = offsets.shape()[0];
  if (x.rank() == 0) return Fill(*this, {0, count}, 0, Int(64));
  Variable rest = reshaped(offsets, {1, count});
  Variables rows(x.rank());
  for (int64_t d = x.rank() - 1; d > 0; --d) {
    const Variable length = ValueOf(x.shape()[d]);
    rows[d] = Op("mod", {rest, length});
    rest = Op("floor_divide", {rest, length});
  }
  rows[0] = rest;
  return Op("concat", rows);
}

}  // namespace cinn::graph
