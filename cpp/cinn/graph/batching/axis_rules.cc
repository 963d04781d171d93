// The ops for which the examples are just one more axis, before those that they work on.
#include "cinn/graph/batching/batching.h"
#include "cinn/graph/ops/binary.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/graph/ops/reduce.h"

namespace cinn::graph::ops {
namespace {

Variables Pointwise(Batching& c) {
  const int64_t axis = IsBinary(c.op) ? c.op[kAxis] : -1;
  Variables operands;
  for (size_t i = 0; i < c.operands.size(); ++i) {
    const bool is_aligned = !c.Varies(i) && axis == -1;
    operands.push_back(is_aligned ? c.operands[i] : c.Aligned(i, c.op.output().rank(), axis));
  }
  return c.Again(operands, axis == -1 ? Attributes() : Attributes{kAxis(-1)});
}

/// For an op that takes any number of first axes.
Variables AsItIs(Batching& c) { return c.Again(c.AllStacked()); }

Variables Reshape(Batching& c) { return {c.Seen(0, c.op.output().shape())}; }

Variables EnsureShape(Batching& c) {
  return c.Again(c.operands, {kShape(c.WithCount(c.op[kShape]))});
}

Variables Transpose(Batching& c) {
  return c.Again(c.operands, {kAxisList(Prepended(0, Shifted(c.op[kAxisList])))});
}

Variables Broadcast(Batching& c) {
  const Ints axes = c.op.inputs[0].rank() == 0 ? Ints() : Shifted(c.op[kBroadcastAxes]);
  return c.Again(c.operands,
                 {kOutShape(c.WithCount(c.op[kOutShape])), kBroadcastAxes(Prepended(0, axes))});
}

Variables Tile(Batching& c) { return c.Again({c.Aligned(0, c.op.output().rank())}); }

Variables Pad(Batching& c) {
  return c.Again(c.operands,
                 {kBefore(Prepended(0, c.op[kBefore])), kAfter(Prepended(0, c.op[kAfter]))});
}

/// The ops that work along axes take a 0-D tensor as if it had the shape [1].
Variables WithAnAxis(const Batching& c) {
  return c.op.inputs[0].rank() == 0 ? Variables{c.Seen(0, {1})} : c.AllStacked();
}

template <const auto& kKey>
Variables Along(Batching& c) {
  return c.Again(WithAnAxis(c), {kKey(Shifted(c.op[kKey]))});
}

/// A partition about the places of all examples is one about those of each.
Variables Partition(Batching& c) {
  const Variable& places = c.operands[1];
  const Variable rows =
      c.op.inputs[0].rank() == 0 ? c.b.Reshape(c.Stacked(0), {c.count, 1}) : c.Stacked(0);
  return c.Again({rows, Reshaped(c.b, places, {ElementCount(places.shape())})},
                 {kAxis(Shifted(c.op[kAxis]))});
}

Variables Search(Batching& c) {
  const bool shares_row = !c.Varies(0) && c.op.inputs[0].rank() == 1;
  return c.Again(shares_row ? c.operands : c.AllStacked());
}

Variables EachRow(Batching& c) {
  return c.Again(c.operands, {kSeenAs(c.WithCount(ShapeAsSeen(c.op)))});
}

Variables Reduce(Batching& c) {
  const Ints axes = ReducedDimensions(c.op);
  return c.Again(WithAnAxis(c), {kDim(axes.empty() ? Ints{1} : Shifted(axes))});
}

Variables Slice(Batching& c) {
  const Ints& given = c.op[kAxes];
  Attributes changes = {
      kAxes(Shifted(given.empty() ? AxisRange(0, std::ssize(c.op[kStarts])) : given))};
  if (c.operands.size() == 2)
    return c.Again({c.Stacked(0), c.Aligned(1, c.op.output().rank())}, changes);
  changes.push_back(kDecreaseAxis(Shifted(c.op[kDecreaseAxis])));
  return c.Again(c.operands, changes);
}

Variables OneHot(Batching& c) {
  if (c.Varies(1) || c.Varies(2)) return {};
  return c.Again(c.operands, {kAxis(Shifted(c.op[kAxis]))});
}

Variables Count(Batching& c) {
  const Variable counts = c.examples.ValuesOf(ElementCount(c.op[kShape]));
  return {CastTo(c.b, counts, c.op[kDtype])};
}

}  // namespace

void AddAxisRules(OpTable& table) {
  for (OpDef& def : table) {
    if (def.kind == OpKind::kElementwise && def.operands > 0)
      def.batch = IfFixed(def.is_reshape ? Reshape : Pointwise);
  }
  SetRule(table, AsItIs, {"complex", "bitcast_convert", "nibbles", "cholesky", "upper_cholesky"});
  SetRule(table, IfFixed(EnsureShape), {"ensure_shape"});
  SetRule(table, Transpose, {"transpose"});
  SetRule(table, Broadcast, {"broadcast_to"});
  SetRule(table, Tile, {"tile"});
  SetRule(table, IfFixed(Pad), {"pad"});
  SetRule(
      table, IfFixed(Along<kAxis>),
      {"repeat", "concat", "split", "bins", "argmax", "argmin", "sort", "argsort", "partial_sort",
       "top_k", "scan", "ordered_prod", "cumsum", "cumprod", "cummax", "cummin"});
  SetRule(table, Partition, {"partition", "argpartition"});
  SetRule(table, Search, {"search_sorted"});
  SetRule(table, IfFixed(EachRow), {"first_true", "first_false", "count_true"});
  SetRule(table, Along<kAxisList>, {"reverse"});
  SetRule(table, IfFixed(Along<kAxes>), {"windows", "overlaps"});
  SetRule(table, Reduce,
          {"reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "reduce_all", "reduce_any"});
  SetRule(table, IfFixed(Slice), {"slice", "slice_assign"});
  SetRule(table, OneHot, {"one_hot"});
  SetRule(table, Count, {"element_count"});
}

}  // namespace cinn::graph::ops
