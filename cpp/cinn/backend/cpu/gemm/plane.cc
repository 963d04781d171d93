#include "cinn/backend/cpu/gemm/plane.h"

#include <algorithm>
#include <cmath>

#include "cinn/kernel/access.h"
#include "cinn/kernel/align.h"
#include "cinn/kernel/contraction.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;

/// A joined axis has the number of the innermost of its parts.
FlatAxes Surviving(const FlatAxes& before, const Expr& position) {
  const kernel::Axes after(ir::PostOrder(position));
  FlatAxes flat;
  for (const Expr& axis : before.axes)
    std::ranges::copy(after.Of(after.all() & axis.axes()), std::back_inserter(flat.axes));
  return flat;
}

}  // namespace

Shape FlatAxes::extents() const {
  Shape shape;
  for (const Expr& axis : axes) shape.push_back(ExtentOf(axis));
  return shape;
}

Dim FlatAxes::position() const {
  ir::Index index;
  for (const Expr& axis : axes) index.push_back(Dim::Of(axis));
  return ir::Flatten(index, extents());
}

Range FlatAxes::Whole() const { return Range::Whole(ir::MakeAxis(0, size())); }

ir::ExprMap FlatAxes::At(const Dim& position, Locals& locals, ir::Block& block) const {
  ir::ExprMap values;
  Dim rest = position;
  for (size_t i = axes.size(); i-- > 1;) {
    values[axes[i]] = locals.Name("at", Mod(rest, ExtentOf(axes[i])), block).expr();
    rest = locals.Name("rest", FloorDiv(rest, ExtentOf(axes[i])), block);
  }
  if (!axes.empty()) values[axes[0]] = rest.expr();
  return values;
}

ir::ExprMap FlatAxes::Formulas(const Dim& position) const {
  const ir::Index index = ir::Unflatten(position, extents());
  ir::ExprMap values;
  for (size_t i = 0; i < axes.size(); ++i) values.emplace(axes[i], index[i].expr());
  return values;
}

double StrideAlong(const Expr& value, const Expr& axis) {
  const Expr load = kernel::LoadUnder(value);
  if (!load.defined()) return INFINITY;
  return kernel::Access{load, load.type(), Dim::Of(load.operand(0))}.StrideAlong(axis).value_or(
      INFINITY);
}

void ForEachRun(const FlatAxes& flat, const Range& range, Locals& locals, ir::Block& block,
                const std::function<void(const Run&, ir::Block&)>& body) {
  const Expr& axis = flat.innermost();
  if (flat.axes.size() == 1) return body({{}, range, Dim::Of(axis)}, block);
  const Dim length = ExtentOf(axis);
  ir::For loop{locals.New("run"), FloorDiv(range.begin, length), CeilDiv(range.end, length)};
  const Dim start = Dim::Of(loop.var) * length;
  const FlatAxes others{{flat.axes.begin(), flat.axes.end() - 1}};
  Run run{others.At(Dim::Of(loop.var), locals, loop.body), Range::Whole(axis),
          start + Dim::Of(axis)};
  const int64_t multiple = std::gcd(range.begin_multiple, range.end_multiple);
  if (!length.is_constant() || multiple % length.constant() != 0) {
    run.range.begin = locals.Name("first", ir::Max(range.begin - start, 0), loop.body);
    run.range.end = locals.Name("stop", ir::Min(range.end - start, length), loop.body);
    run.range.begin_multiple = run.range.end_multiple = std::gcd(multiple, run.range.end_multiple);
  }
  body(run, loop.body);
  block.emplace_back(std::move(loop));
}

Plane::Plane(std::vector<Expr> values, const FlatAxes& rows, const FlatAxes& columns) {
  const size_t count = values.size();
  const Expr row = rows.position().expr();
  const Expr column = columns.position().expr();
  // An axis that is a value by itself is joined with none.
  const kernel::Axes all(ir::PostOrder(values));
  std::ranges::copy(all.Of(all.all() & ~row.axes() & ~column.axes()), std::back_inserter(values));
  kernel::Kernel kernel{.outputs = {{0, row, column}}};
  for (const Expr& value : values) kernel.outputs.push_back({0, row, value});
  MergeAxes(kernel);
  this->rows = Surviving(rows, kernel.outputs[0].offset);
  this->columns = Surviving(columns, kernel.outputs[0].value);
  for (size_t i = 1; i <= count; ++i) this->values.push_back(kernel.outputs[i].value);
}

Plane Plane::Transposed() const {
  Plane transposed = *this;
  std::swap(transposed.rows, transposed.columns);
  return transposed;
}

}  // namespace cinn::backend::cpu
