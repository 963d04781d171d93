// The positions of the elements that are not zero. The mask is packed into words of bits, so that
// the steps which must run in order see only the words and the results.
#include "cinn/graph/builder.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph {
namespace {

using namespace attr;
using ops::CastTo;
using ops::Fill;

/// Words of 64 bits measured slower, since a vector holds half as many.
constexpr int kWordBits = 32;

Variable Counting(Builder& b, const Dim& length, Type type) {
  return b.Op("iota", {}, {kShape({length}), kDtype(type)});
}

/// The last word may have no bits, so that there always is one.
Variable PackedBits(Builder& b, const Variable& kept) {
  const Type type = UInt(kWordBits);
  const Dim size = kept.shape()[0];
  const Dim words = ir::FloorDiv(size, kWordBits) + 1;
  const Variable bits = b.Op("reshape", {b.Pad(kept, {0}, {words * kWordBits - size}, false)},
                             {kShape({words, kWordBits})});
  const Variable shifted =
      b.Op("left_shift", {CastTo(b, bits, type), Counting(b, kWordBits, type)});
  return b.Op("store", {b.Op("reduce_sum", {shifted}, {kDim({1})})});
}

/// The place in each of `words` of the set bit that has `rank` set bits below it, by bisection.
Variable PlaceOfBit(Builder& b, const Variable& words, Variable rank) {
  const auto constant = [&](int value) { return Fill(b, {}, value, words.type()); };
  Variable place = constant(0);
  for (int half = kWordBits / 2; half > 0; half /= 2) {
    const Variable rest = b.Op("logical_right_shift", {words, place});
    const Variable below = b.Op("popc", {b.BitwiseAnd(rest, constant((1 << half) - 1))});
    const Variable is_below = b.GreaterThan(below, rank);
    rank = b.Select(is_below, rank, b.Subtract(rank, below));
    place = b.Select(is_below, place, b.Add(place, constant(half)));
  }
  return place;
}

Variable OffsetsOf(Builder& b, const Variable& kept) {
  // The count is summed apart, so that a program which needs only the count packs nothing.
  const Dim count = b.SizeOf(b.Op("reduce_sum", {CastTo(b, kept, Int(64))}), kept.shape()[0]);
  const Variable words = PackedBits(b, kept);
  const Variable before =
      b.Op("scan", {CastTo(b, b.Op("popc", {words}), Int(64))}, {kExclusive(true)});
  // Each word marks its first result. One with no bits is overwritten by the next.
  const Variable marks = b.Op("scatter", {Fill(b, {count + 1}, 0, Int(32)),
                                          Counting(b, words.shape()[0], Int(32)), before});
  const Variable word = b.Op("strided_view", {b.Op("scan", {marks}, {kMode("max")})},
                             {kShape({count}), kStarts({0}), kAxes({0}), kSteps({1})});
  const Variable rank = b.Subtract(Counting(b, count, Int(64)), b.Op("take", {before, word}));
  const Variable place = PlaceOfBit(b, b.Op("take", {words, word}), CastTo(b, rank, words.type()));
  return b.Add(b.Scale(CastTo(b, word, Int(64)), kWordBits, 0), CastTo(b, place, Int(64)));
}

}  // namespace

Variable Builder::NonZero(In x) {
  if (!x.defined()) throw ValueError("nonzero: expected a variable, got an empty handle");
  const auto reshaped = [&](const Variable& y, const Shape& shape) {
    return Op("reshape", {y}, {kShape(shape), kAllowZero(true)});
  };
  const Variable offsets =
      OffsetsOf(*this, reshaped(CastTo(*this, x, Bool()), {ElementCount(x.shape())}));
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
