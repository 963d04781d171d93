#include "cinn/backend/cpu/gemm/tiles.h"

#include <algorithm>

#include "cinn/kernel/math/expand.h"

namespace cinn::backend::cpu {

using ir::Block;
using ir::Builtin;
using ir::IrNodeTy;
using Way = GemmSchedule::Way;

TileBuilder::TileBuilder(const GemmSchedule& schedule, const Workspace& workspace,
                         const PackedWeights* weights, std::array<int, 2> spare, Locals& locals)
    : s_(schedule),
      at_(workspace),
      weights_(weights),
      locals_(locals),
      lane_(ir::MakeAxis(spare[0], s_.lanes)),
      position_(ir::MakeAxis(spare[1], s_.depth())) {}

ir::For TileBuilder::OverSteps(const Range& positions) const {
  return {ir::MakeAxis(static_cast<int>(position_.payload()), FloorDiv(s_.depth(), s_.step)),
          FloorDiv(positions.begin, s_.step), FloorDiv(positions.end, s_.step)};
}

Expr TileBuilder::SumOffset(const Dim& row, const Dim& column) const {
  return at_.sums.Offset(row, at_.sums.column, column + Dim::Of(lane_)).expr();
}

/// The vector of `value` from `column` on, in the panel that starts at `panel`.
Expr TileBuilder::OfWeights(Expr value, const Dim& depth, const Dim& panel, const Dim& column,
                            ir::ExprMap others) const {
  others.merge(weights_->At({at_.batch, depth, panel, column + Dim::Of(lane_)}));
  others.insert(at_.batch_axes.begin(), at_.batch_axes.end());
  Rewrite(value, others);
  return value;
}

Expr TileBuilder::RhsVector(const Tile& tile, const Dim& depth, const Dim& panel,
                            const Dim& column) const {
  if (tile.reads_weights) return OfWeights(weights_->operand().value, depth, panel, column);
  const Dim position = column + Dim::Of(lane_);
  Expr value = s_.rhs.plane.values[0];
  if (s_.rhs.way != Way::kInPlace) return at_.panels.Read(value.type(), depth, panel, position);
  Rewrite(value, {{s_.rhs.plane.rows.innermost(), depth.expr()},
                  {s_.rhs.plane.columns.innermost(), position.expr()}});
  return value;
}

/// The left operand's element, in terms of the depth. Where a row is found by divisions, they and
/// the sum of their results are done once.
Expr TileBuilder::RowInPlace(const Dim& row, Block& block) {
  Expr load = s_.lhs.plane.values[0];
  Rewrite(load, s_.lhs.plane.rows.At(row, locals_, block));
  if (s_.lhs.plane.rows.axes.size() < 2) return load;
  const Dim offset = Dim::Of(load.operand(0));
  Dim start;
  for (const Dim::Term& term : offset.terms()) start += Dim(term).axes() == 0 ? Dim(term) : 0;
  return ir::Load(load.type(), static_cast<int>(load.payload()),
                  (offset - start + locals_.Name("row", start, block)).expr());
}

/// The sum of the dot products of the words of a step.
Expr TileBuilder::Dots(Builtin function, const Exprs& lhs, const Exprs& rhs) const {
  const size_t group = function == Builtin::kShortDot ? s_.multiplication.group : lhs.size();
  Expr sum;
  for (size_t first = 0; first < lhs.size(); first += group) {
    Exprs words;
    for (size_t i = first; i < std::min(first + group, lhs.size()); ++i)
      words.insert(words.end(), {lhs[i], rhs[i]});
    const Expr dot =
        Expr::Make(IrNodeTy::Call, Int(32), std::move(words), static_cast<int64_t>(function));
    sum = sum.defined() ? sum + dot : dot;
  }
  return sum;
}

void TileBuilder::Append(const Tile& tile, Block& block) {
  const bool in_place = s_.lhs.way == Way::kInPlace;
  const bool is_scaled = weights_ != nullptr && weights_->operand().scaling.defined();
  const int vectors = tile.columns / s_.lanes;
  const Dim panel = tile.columns == s_.panel || s_.columns().is_constant()
                        ? tile.column
                        : locals_.Name("panel", FloorDiv(tile.column, s_.panel) * s_.panel, block);
  const auto column_of = [&](size_t sum) { return tile.column + sum % vectors * s_.lanes; };
  const auto panel_of = [&](size_t sum) {
    return panel + sum % vectors * s_.lanes / s_.panel * s_.panel;
  };
  Exprs elements;  // Of each row, in terms of the depth.
  Exprs sums;
  std::vector<ir::ExprMap> row_axes;  // For the scales.
  for (int r = 0; r < tile.rows; ++r) {
    elements.push_back(in_place ? RowInPlace(tile.row + r, block)
                                : at_.strips.Read(s_.lhs.plane.values[0].type(), tile.row + r,
                                                  at_.strips.column, Dim::Of(position_)));
    if (is_scaled) row_axes.push_back(weights_->operand().rows.At(tile.row + r, locals_, block));
    for (int v = 0; v < vectors; ++v) {
      sums.push_back(locals_.New("sum", s_.sum_type()));
      block.emplace_back(ir::DeclareAccumulator{sums.back(), IrNodeTy::Add, s_.lanes});
    }
  }

  const FlatAxes depth = in_place ? s_.lhs.plane.columns : FlatAxes{{position_}};
  ForEachRun(depth, at_.depth, locals_, block, [&](const Run& run, Block& body) {
    Rewrite(elements, run.others);
    ir::For steps = OverSteps(run.range);
    const Dim first = run.position - Dim::Of(depth.innermost()) + Dim::Of(steps.var) * s_.step;
    std::vector<Exprs> lhs(tile.rows);
    std::vector<Exprs> rhs(vectors);
    for (int i = 0; i < s_.step; ++i) {
      Exprs row = elements;
      Rewrite(row, {{depth.innermost(), (Dim::Of(steps.var) * s_.step + i).expr()}});
      for (int r = 0; r < tile.rows; ++r) lhs[r].push_back(row[r]);
      for (int v = 0; v < vectors; ++v)
        rhs[v].push_back(RhsVector(tile, first + i, panel_of(v), column_of(v)));
    }
    for (Exprs& vector : rhs) kernel::math::Expand(vector, s_.math);

    ir::For step = OverLanes();
    const int line = kCacheLineBytes / s_.rhs.plane.values[0].type().bytes();
    for (int ahead = 0; s_.prefetches && ahead < tile.columns; ahead += line)
      step.body.emplace_back(
          ir::Prefetch{RhsVector(tile, first + s_.depth_block, panel, tile.column + ahead)});
    // A few rows, as of one token's attention, may be the first to read the right operand. They
    // fetch their own lines and those of the next tile.
    if (!s_.prefetches && !s_.weights && s_.rhs.way == Way::kInPlace && tile.rows < s_.strip &&
        !s_.depth().is_constant()) {
      constexpr int kRowsAhead = 32;
      for (int ahead = 0; ahead < 2 * tile.columns; ahead += line)
        step.body.emplace_back(
            ir::Prefetch{RhsVector(tile, first + kRowsAhead, panel, tile.column + ahead)});
    }
    if (is_scaled && tile.rows == 1) {
      for (const Expr& load : weights_->Ahead({at_.batch, first, panel, panel + Dim::Of(lane_)}))
        step.body.emplace_back(ir::Prefetch{load});
    }
    const Builtin function = s_.multiplication.function;
    for (int i = 0; function == Builtin::kProduct && i < s_.step; ++i) {
      for (size_t n = 0; n < sums.size(); ++n)
        step.body.emplace_back(
            ir::Accumulate{sums[n], Call(function, {lhs[n / vectors][i], rhs[n % vectors][i]})});
    }
    for (size_t n = 0; function != Builtin::kProduct && n < sums.size(); ++n) {
      Expr term = Dots(function, lhs[n / vectors], rhs[n % vectors]);
      if (is_scaled) {
        ir::ExprMap others = row_axes[n / vectors];
        others.emplace(GemmSchedule::Weights::BlockSum(), term);
        Exprs factors = OfWeights(weights_->operand().scaling, first, panel_of(n), column_of(n),
                                  std::move(others))
                            .operands();
        kernel::math::Expand(factors, s_.math);
        term = Call(Builtin::kProduct, std::move(factors));
      }
      step.body.emplace_back(ir::Accumulate{sums[n], term});
    }
    steps.body = {std::move(step)};
    body.emplace_back(std::move(steps));
  });

  ir::For finish = OverLanes();
  for (size_t n = 0; n < sums.size(); ++n) {
    const Expr offset = SumOffset(tile.row + n / vectors, column_of(n));
    finish.body.push_back(
        s_.keeps_sums() ? ir::Stmt(ir::Update{at_.sums.buffer, offset, IrNodeTy::Add, sums[n]})
                        : ir::Store{at_.sums.buffer, offset, sums[n]});
  }
  block.emplace_back(std::move(finish));
}

void TileBuilder::AppendDecoding(const Range& columns, Block& block) {
  ir::For panels{locals_.New("panel"), columns.begin, columns.end, s_.panel};
  const Dim panel = Dim::Of(panels.var);
  ir::For steps = OverSteps(at_.depth);
  ir::For step = OverLanes();
  for (int i = 0; i < s_.step; ++i) {
    const Dim depth = Dim::Of(steps.var) * s_.step + i;
    for (int first = 0; first < s_.panel; first += s_.lanes) {
      Expr value = OfWeights(weights_->operand().value, depth, panel, panel + first);
      kernel::math::Expand(std::span(&value, 1), s_.math);
      const Dim offset = at_.panels.Offset(depth, panel, panel + first + Dim::Of(lane_));
      step.body.emplace_back(ir::Store{at_.panels.buffer, offset.expr(), value});
    }
  }
  steps.body = {std::move(step)};
  panels.body = {std::move(steps)};
  block.emplace_back(std::move(panels));
}

void TileBuilder::AppendCorrections(const Range& rows, const Range& columns, Block& block) {
  ir::For vectors{locals_.New("column"), columns.begin, columns.end, s_.lanes};
  const Dim column = Dim::Of(vectors.var);
  const auto listed = [&](const Dim& index, Block& body) {
    const Expr entry = ir::Load(Int(32), weights_->corrections(), index.expr());
    return locals_.Name("listed", Dim::Of(Cast(entry, Int(64))), body);
  };
  const Dim number = at_.batch * CeilDiv(s_.columns(), s_.panel) * (s_.panel / s_.lanes) +
                     FloorDiv(column, s_.lanes);
  ir::For entries{locals_.New("entry"), listed(number, vectors.body),
                  listed(number + 1, vectors.body)};
  const Dim first = listed(Dim::Of(entries.var), entries.body) * s_.step;
  const Dim panel = locals_.Name("panel", FloorDiv(column, s_.panel) * s_.panel, entries.body);

  ir::For each_row{locals_.New("row"), rows.begin, rows.end};
  const Plane& plane = s_.lhs.plane;
  Exprs lhs(s_.step, plane.values[0]);
  Exprs rhs;
  for (int i = 0; i < s_.step; ++i) {
    Rewrite(lhs[i], plane.columns.At(first + i, locals_, entries.body));
    rhs.push_back(OfWeights(weights_->operand().value, first + i, panel, column));
  }
  Rewrite(lhs, plane.rows.At(Dim::Of(each_row.var), locals_, each_row.body));
  kernel::math::Expand(lhs, s_.math);
  ir::For mend = OverLanes();
  mend.body = {ir::Update{at_.sums.buffer, SumOffset(Dim::Of(each_row.var), column), IrNodeTy::Add,
                          Dots(Builtin::kDot, lhs, rhs) - Dots(Builtin::kShortDot, lhs, rhs)}};
  each_row.body.emplace_back(std::move(mend));
  entries.body.emplace_back(std::move(each_row));
  vectors.body.emplace_back(std::move(entries));
  block.emplace_back(std::move(vectors));
}

}  // namespace cinn::backend::cpu
