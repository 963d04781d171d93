#include "cinn/backend/cpu/gemm/packing.h"

#include <algorithm>
#include <cmath>

#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/math/expand.h"

namespace cinn::backend::cpu {

using ir::Block;

namespace {

/// Several vectors at once hide latency, but strided or long code would be slow to compile.
int MostVectors(const std::vector<Expr>& values, const Expr& axis) {
  const std::vector<Expr> nodes = ir::PostOrder(values);
  const auto is_strided = [&](const Expr& node) {
    return node.is(ir::IrNodeTy::Load) &&
           Estimate(Forward(StrideOf(Dim::Of(node.operand(0)), axis).value_or(2))) > 1;
  };
  if (std::ranges::any_of(nodes, is_strided)) return 1;
  return nodes.size() < 160 ? 4 : 2;
}

/// Where short columns lie end to end, as the keys of attention do, squares read them out of order,
/// which the hardware does not foresee. So each square fetches as many lines as it reads, in order.
Block FetchingAhead(const Expr& load, const Expr& row, const Expr& column, const Dim& first_row,
                    int lanes) {
  constexpr int64_t kAheadBytes = 4096;
  if (!load.is(ir::IrNodeTy::Load) || ExtentOf(column).is_constant()) return {};
  const Dim offset = Dim::Of(load.operand(0));
  if (StrideOf(offset, row) != Dim(1) || StrideOf(offset, column) != ExtentOf(row)) return {};
  const int bytes = load.type().bytes();
  const Dim start = offset + (Dim::Of(row) - first_row) * (lanes - 1) + kAheadBytes / bytes;
  Block block;
  for (int i = 0; i < lanes * lanes; i += kCacheLineBytes / bytes) {
    block.emplace_back(
        ir::Prefetch{ir::Load(load.type(), static_cast<int>(load.payload()), (start + i).expr())});
  }
  return block;
}

}  // namespace

Expr Panels::Read(Type type, const Dim& at_row, const Dim& panel, const Dim& at_column) const {
  return ir::Load(type, buffer, Offset(at_row, panel, at_column).expr());
}

void PlaneCopier::ForEachPanel(const Range& columns, int64_t width, Block& block,
                               const Body& body) {
  if (ProvablyAtMost(columns.longest, width)) return body(columns, block);
  ir::For loop{locals_.New("panel"), columns.begin, columns.end, width};
  body(locals_.Piece(columns, Dim::Of(loop.var), width, loop.body), loop.body);
  block.emplace_back(std::move(loop));
}

void PlaneCopier::WriteRow(const Plane& plane, const std::vector<int>& buffers,
                           const Range& columns, Block& block) {
  ForEachRun(plane.columns, columns, locals_, block, [&](const Run& run, Block& body) {
    std::vector<Expr> values = plane.values;
    Rewrite(values, run.others);
    kernel::math::Expand(values, processor_.math);
    std::vector<Action> actions;
    for (size_t i = 0; i < buffers.size(); ++i)
      actions.push_back({buffers[i], values[2 * i], values[2 * i + 1]});
    const Expr& axis = plane.columns.innermost();
    NestSchedule loop_nest{
        .loops = {{axis}}, .vector_axis = axis, .widths = {lanes_}, .lanes = lanes_};
    for (int width = 2 * lanes_; width <= MostVectors(values, axis) * lanes_; width *= 2) {
      if (run.range.IsMultipleOf(width)) loop_nest.widths = {width};
    }
    Ranges ranges;
    ranges.Set(axis, run.range);
    AppendLoopNest(loop_nest, actions, ranges, locals_, body);
  });
}

void PlaneCopier::Write(const Plane& plane, const std::vector<int>& buffers, const Range& rows,
                        const Range& columns, Block& block) {
  ForEachRun(plane.rows, rows, locals_, block, [&](const Run& run, Block& body) {
    ir::For loop{plane.rows.innermost(), run.range.begin, run.range.end};
    Plane row = plane;
    Rewrite(row.values, run.others);
    WriteRow(row, buffers, columns, loop.body);
    body.emplace_back(std::move(loop));
  });
}

void PlaneCopier::Clear(Type type, const Range& rows, const Range& columns, const Panels& panels,
                        Block& block) {
  const Expr row = locals_.New("row");
  const Expr column = ir::MakeAxis(spare_, columns.end + lanes_);
  const Dim panel =
      panels.height == 0 ? panels.column : FloorDiv(columns.begin, panels.width) * panels.width;
  const ir::Store store{panels.buffer, panels.Offset(Dim::Of(row), panel, Dim::Of(column)).expr(),
                        ir::Const(type, 0)};
  const ir::For vectors{column, columns.begin, columns.end, lanes_, lanes_, false, {store}};
  block.emplace_back(ir::For{.var = row, .begin = rows.begin, .end = rows.end, .body = {vectors}});
}

void PlaneCopier::PackRows(const Plane& plane, const Range& rows, const Range& columns,
                           const Panels& into, Block& block) {
  if (into.height != 0 && !columns.IsMultipleOf(lanes_)) {
    const Dim last = locals_.Name("last", FloorDiv(columns.end, lanes_) * lanes_, block);
    Clear(plane.values[0].type(), rows, {last, columns.end}, into, block);
  }
  // Rows come first, so that memory is read in long runs.
  ForEachRun(plane.rows, rows, locals_, block, [&](const Run& run, Block& body) {
    ir::For loop{plane.rows.innermost(), run.range.begin, run.range.end};
    ForEachPanel(columns, into.width, loop.body, [&](const Range& panel, Block& inner) {
      Plane row = plane;
      row.values = {into.Offset(run.position, panel.begin, plane.columns.position()).expr(),
                    plane.values[0]};
      Rewrite(row.values, run.others);
      WriteRow(row, {into.buffer}, panel, inner);
    });
    body.emplace_back(std::move(loop));
  });
}

// A square may reach past the last row. What it spoils there is written later, or is spare.
void PlaneCopier::PackSquares(const Plane& plane, const Range& rows, const Range& columns,
                              const Panels& into, Block& block) {
  const Expr column = ir::MakeAxis(spare_, plane.columns.size());
  ForEachPanel(columns, into.width, block, [&](const Range& panel, Block& outer) {
    ir::For squares{column, panel.begin, panel.end, lanes_};
    const Dim count = panel.IsMultipleOf(lanes_) ? lanes_ : panel.end - Dim::Of(column);
    ForEachRun(plane.rows, rows, locals_, squares.body, [&](const Run& run, Block& body) {
      ir::ExprMap positions = run.others;
      positions.merge(plane.columns.Formulas(Dim::Of(column)));
      std::vector<Expr> source = plane.values;
      Rewrite(source, positions);
      kernel::math::Expand(source, processor_.math);
      const Expr offset = into.Offset(run.position, panel.begin, Dim::Of(column)).expr();
      Block square =
          FetchingAhead(source[0], plane.rows.innermost(), column, run.range.begin, lanes_);
      square.emplace_back(ir::TransposeBlock{source[0], column, count, into.buffer, offset});
      body.emplace_back(ir::For{plane.rows.innermost(), run.range.begin, run.range.end, lanes_,
                                lanes_, !run.range.IsMultipleOf(lanes_), std::move(square)});
    });
    outer.emplace_back(std::move(squares));
  });
}

void PlaneCopier::Pack(const GemmSchedule::Operand& operand, const Range& rows,
                       const Range& columns, const Panels& into, Block& block) {
  operand.way == GemmSchedule::Way::kTransposed
      ? PackSquares(operand.plane, rows, columns, into, block)
      : PackRows(operand.plane, rows, columns, into, block);
}

}  // namespace cinn::backend::cpu
