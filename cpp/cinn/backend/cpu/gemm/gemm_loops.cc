// The loops of a matrix product: tasks, blocks of the depth, bands of rows, and register tiles.
#include <algorithm>
#include <bit>

#include "cinn/backend/cpu/gemm/packing.h"
#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/ir/bounds.h"
#include "cinn/kernel/align.h"

namespace cinn::backend::cpu {
namespace {

using ir::Block;
using ir::IrNodeTy;
using Way = GemmSchedule::Way;

class GemmBuilder {
 public:
  /// `spare` has two axis numbers that the product does not use.
  GemmBuilder(GemmSchedule schedule, std::vector<int> outputs, std::array<int, 2> spare,
              const Processor& processor, LoopProgram& program)
      : s_(std::move(schedule)),
        outputs_(std::move(outputs)),
        program_(program),
        type_(s_.result.values[0].type()),
        lane_(ir::MakeAxis(spare[0], s_.lanes)),
        step_(ir::MakeAxis(spare[1], s_.depth())),
        copier_(s_.lanes, spare[0], processor, locals_),
        keeps_sums_(AtWorst(s_.depth()) > s_.depth_block) {}

  /// The outputs' offsets may depend on `chunk`.
  void Run(const Expr& chunk) {
    if (s_.rhs.is_constant) AddPackingPhase();
    const Dim row_blocks = AsFactor(CeilDiv(s_.rows(), s_.row_block));
    const Dim column_blocks = AsFactor(CeilDiv(s_.columns(), s_.column_block));
    // Tasks that follow each other share a block of the larger operand.
    const bool by_rows = Estimate(s_.rows()) >= Estimate(s_.columns());
    const FlatAxes tasks{{ir::MakeAxis(0, s_.batch.size()), ir::MakeAxis(1, s_.chunks),
                          ir::MakeAxis(2, by_rows ? row_blocks : column_blocks),
                          ir::MakeAxis(3, by_rows ? column_blocks : row_blocks)}};
    ir::For task{locals_.New("task"), Dim::Of(FirstTask()), Dim::Of(EndTask())};
    const ir::ExprMap numbers = tasks.At(Dim::Of(task.var), locals_, task.body);
    const auto number = [&](int i) {
      return ExtentOf(tasks.axes[i]) == 1 ? 0 : Dim::Of(numbers.at(tasks.axes[i]));
    };
    batch_ = number(0);
    ir::ExprMap fixed = s_.batch.At(batch_, locals_, task.body);
    if (chunk.defined()) fixed.emplace(chunk, number(1).expr());
    for (Plane* plane : {&s_.lhs.plane, &s_.rhs.plane, &s_.result}) Rewrite(plane->values, fixed);
    rows_ = RowsOf(number(by_rows ? 2 : 3), row_blocks, task.body);
    columns_ =
        Piece(s_.result.columns.Whole(), number(by_rows ? 3 : 2), s_.column_block, task.body);
    PlaceScratch();
    AppendDepthBlocks(number(1), task.body);

    // Reading the right operand costs as much as this many more rows, which counts when they are
    // few.
    constexpr int kRowsForReading = 3;
    const Dim volume = s_.batch.size() * (s_.rows() + kRowsForReading) * s_.columns();
    program_.phases.push_back({.body = {std::move(task)},
                               .tasks = tasks.size(),
                               .scratch_bytes = scratch_bytes_,
                               .work = volume * (s_.depth() + 8),
                               .schedule = s_.str()});
  }

 private:
  Range Piece(const Range& whole, const Dim& number, const Dim& step, Block& block) {
    if (ProvablyAtMost(whole.longest, step)) return whole;
    return locals_.Piece(whole, locals_.Name("start", whole.begin + number * step, block), step,
                         block);
  }

  /// Symbolic rows are cut evenly, or a last block of a few would read all the panels again.
  Range RowsOf(const Dim& number, const Dim& blocks, Block& block) {
    const Range whole = s_.result.rows.Whole();
    if (s_.rows().is_constant() || ProvablyAtMost(whole.longest, s_.row_block))
      return Piece(whole, number, s_.row_block, block);
    const Dim strips = locals_.Name("strips", CeilDiv(s_.rows(), blocks * s_.strip), block);
    Range rows = Piece(whole, number, strips * s_.strip, block);
    rows.longest = s_.row_block;
    return rows;
  }

  int AddScratch(int64_t size) {
    program_.buffers.push_back({type_, size, /*in_scratch=*/true, scratch_bytes_});
    scratch_bytes_ += InCacheLines(size * type_.bytes()).constant();
    return static_cast<int>(program_.buffers.size()) - 1;
  }

  /// Transposing writes whole squares, so a packed operand has room for a square's rows more.
  void PlaceScratch() {
    const int64_t padded_depth = (s_.depth_block + s_.lanes - 1) / s_.lanes * s_.lanes;
    if (s_.lhs.way != Way::kInPlace) {
      // Rows a power of two apart would compete for a few sets of the cache.
      strips_ = {.width = padded_depth + s_.lanes};
      strips_.buffer = AddScratch((s_.band + s_.lanes) * strips_.width);
    }
    if (s_.rhs.way != Way::kInPlace && !s_.rhs.is_constant) {
      panels_ = {.width = s_.panel, .height = s_.depth_block, .column = columns_.begin};
      panels_.buffer = AddScratch(s_.depth_block * s_.column_block + int64_t{s_.lanes} * s_.panel);
    }
    if (s_.rhs.is_constant) panels_.base = batch_ * PackedSize();
    sums_ = {.width = s_.column_block + s_.lanes, .row = rows_.begin, .column = columns_.begin};
    sums_.buffer = AddScratch((keeps_sums_ ? s_.row_block : s_.band) * sums_.width);
  }

  Dim PackedSize() const { return CeilDiv(s_.columns(), s_.panel) * s_.panel * s_.depth(); }

  void AddPackingPhase() {
    program_.buffers.push_back({.type = type_,
                                .size = s_.batch.size() * PackedSize() + s_.lanes * s_.panel,
                                .is_packed = true});
    ir::For batch{locals_.New("batch"), 0, s_.batch.size()};
    panels_ = {static_cast<int>(program_.buffers.size()) - 1, s_.panel, s_.depth(),
               Dim::Of(batch.var) * PackedSize()};
    GemmSchedule::Operand whole = s_.rhs;
    Rewrite(whole.plane.values, s_.batch.At(Dim::Of(batch.var), locals_, batch.body));
    copier_.Pack(whole, whole.plane.rows.Whole(), whole.plane.columns.Whole(), panels_, batch.body);
    program_.phases.push_back({.body = {std::move(batch)}, .tasks = 1, .packs = true});
  }

  /// Runs `body` if `condition`, which is 0 or 1, is 1.
  void AppendIf(const Dim& condition, Block& block, const std::function<void(Block&)>& body) {
    ir::For once{locals_.New("once"), 0, condition};
    body(once.body);
    block.emplace_back(std::move(once));
  }

  void AppendDepthBlocks(const Dim& chunk, Block& block) {
    // With no depth there is still one block, for the epilogue.
    const Dim blocks =
        locals_.Name("blocks", ir::Max(CeilDiv(s_.depth(), s_.depth_block), 1), block);
    const Dim first = locals_.Name("first", FloorDiv(chunk * blocks, s_.chunks), block);
    const Dim end = locals_.Name("end", FloorDiv((chunk + 1) * blocks, s_.chunks), block);
    ir::For loop{locals_.New("block"), first, end};
    const Dim number = Dim::Of(loop.var);
    depth_ = Piece(s_.lhs.plane.columns.Whole(), number, s_.depth_block, loop.body);
    // A depth such as 512 * n is cut into whole blocks, but at n = 0 its one block is empty.
    if (!ProvablyAtMost(1, s_.depth()) && (depth_.end - depth_.begin).is_constant())
      depth_.end = locals_.Name("stop", ir::Min(depth_.end, s_.depth()), loop.body);
    if (s_.rhs.way != Way::kInPlace && !s_.rhs.is_constant) {
      panels_.row = depth_.begin;
      copier_.Pack(s_.rhs, depth_, columns_, panels_, loop.body);
    }
    const Dim is_first = keeps_sums_ ? 1 - ir::Min(number - first, 1) : 0;
    const Dim is_last = keeps_sums_ ? ir::Max(number + 2 - end, 0) : 1;
    ir::For bands{locals_.New("band"), rows_.begin, rows_.end, s_.band};
    AppendBand(locals_.Piece(rows_, Dim::Of(bands.var), s_.band, bands.body), is_first, is_last,
               bands.body);
    loop.body.emplace_back(std::move(bands));
    block.emplace_back(std::move(loop));
  }

  void AppendBand(const Range& band, const Dim& is_first, const Dim& is_last, Block& block) {
    if (s_.lhs.way != Way::kInPlace) {
      strips_.row = band.begin;
      strips_.column = depth_.begin;
      copier_.Pack(s_.lhs, band, depth_, strips_, block);
    }
    if (!keeps_sums_) sums_.row = band.begin;
    AppendIf(is_first, block,
             [&](Block& body) { copier_.Clear(type_, band, columns_, sums_, body); });
    ForEachPiece(band, PieceLengths(s_.rows(), s_.strip, 1), block,
                 [&](const Dim& row, int rows, Block& strip) {
                   ForEachPiece(columns_, PieceLengths(s_.columns(), s_.panel, s_.lanes), strip,
                                [&](const Dim& column, int columns, Block& tile) {
                                  AppendTile(row, rows, column, columns, tile);
                                });
                 });
    AppendIf(is_last, block, [&](Block& body) { AppendEpilogue(band, body); });
  }

  /// The usual length, and those for what it leaves of `size`, in multiples of `unit`.
  static std::vector<int> PieceLengths(const Dim& size, int usual, int unit) {
    if (!size.is_constant()) return unit == 1 ? std::vector{usual, 2, 1} : std::vector{usual, unit};
    std::vector<int> lengths;
    const int rest = static_cast<int>(CeilDiv(Mod(size, usual), unit).constant()) * unit;
    if (size.constant() >= usual) lengths.push_back(usual);
    if (lengths.empty() || (rest != 0 && rest != usual)) lengths.push_back(rest);
    return lengths;
  }

  /// As many whole pieces as fit of each length in turn. The last length covers all that is left.
  void ForEachPiece(const Range& range, const std::vector<int>& lengths, Block& block,
                    const std::function<void(const Dim&, int, Block&)>& body) {
    Dim begin = range.begin;
    for (const int& length : lengths) {
      const Dim end =
          &length == &lengths.back()
              ? range.end
              : locals_.Name(
                    "whole",
                    range.end - Mod(locals_.Name("left", range.end - begin, block), length), block);
      ir::For loop{locals_.New("piece"), std::exchange(begin, end), end, length};
      body(Dim::Of(loop.var), length, loop.body);
      block.emplace_back(std::move(loop));
    }
  }

  /// The vector of the right operand from `column` on, in the panel that starts at `panel`.
  Expr RhsVector(const Dim& depth, const Dim& panel, const Dim& column) const {
    const Dim position = column + Dim::Of(lane_);
    if (s_.rhs.way != Way::kInPlace || s_.rhs.is_constant)
      return panels_.Read(type_, depth, panel, position);
    Expr value = s_.rhs.plane.values[0];
    Rewrite(value, {{s_.rhs.plane.rows.innermost(), depth.expr()},
                    {s_.rhs.plane.columns.innermost(), position.expr()}});
    return value;
  }

  /// The left operand's element, in terms of the depth. Where a row is found by divisions, they and
  /// the sum of their results are done once.
  Expr RowInPlace(const Dim& row, Block& block) {
    Expr load = s_.lhs.plane.values[0];
    Rewrite(load, s_.lhs.plane.rows.At(row, locals_, block));
    if (s_.lhs.plane.rows.axes.size() < 2) return load;
    const Dim offset = Dim::Of(load.operand(0));
    Dim start;
    for (const Dim::Term& term : offset.terms()) start += Dim(term).axes() == 0 ? Dim(term) : 0;
    return ir::Load(load.type(), static_cast<int>(load.payload()),
                    (offset - start + locals_.Name("row", start, block)).expr());
  }

  ir::For OverLanes() const { return {lane_, 0, s_.lanes, s_.lanes, s_.lanes}; }

  void AppendTile(const Dim& row, int rows, const Dim& column, int columns, Block& block) {
    const bool in_place = s_.lhs.way == Way::kInPlace;
    const int vectors = columns / s_.lanes;
    const Dim panel = columns == s_.panel || s_.columns().is_constant()
                          ? column
                          : locals_.Name("panel", FloorDiv(column, s_.panel) * s_.panel, block);
    std::vector<Expr> elements;  // Of each row, in terms of the depth.
    std::vector<Expr> sums;
    for (int r = 0; r < rows; ++r) {
      elements.push_back(in_place ? RowInPlace(row + r, block)
                                  : strips_.Read(type_, row + r, strips_.column, Dim::Of(step_)));
      for (int v = 0; v < vectors; ++v)
        block.emplace_back(ir::DeclareAccumulator{sums.emplace_back(locals_.New("sum", type_)),
                                                  IrNodeTy::Add, s_.lanes});
    }

    const FlatAxes depth = in_place ? s_.lhs.plane.columns : FlatAxes{{step_}};
    ForEachRun(depth, depth_, locals_, block, [&](const cpu::Run& run, Block& body) {
      Rewrite(elements, run.others);
      ir::For step = OverLanes();
      for (int ahead = 0; s_.prefetches && ahead < columns;
           ahead += kCacheLineBytes / type_.bytes())
        step.body.emplace_back(
            ir::Prefetch{RhsVector(run.position + s_.depth_block, panel, column + ahead)});
      for (size_t i = 0; i < sums.size(); ++i) {
        const Expr vector = RhsVector(run.position, panel, column + i % vectors * s_.lanes);
        step.body.emplace_back(
            ir::Accumulate{sums[i], Call(ir::Builtin::kProduct, {elements[i / vectors], vector})});
      }
      body.emplace_back(ir::For{.var = depth.innermost(),
                                .begin = run.range.begin,
                                .end = run.range.end,
                                .body = {std::move(step)}});
    });

    ir::For finish = OverLanes();
    for (size_t i = 0; i < sums.size(); ++i) {
      const Expr offset = sums_
                              .Offset(row + i / vectors, sums_.column,
                                      column + i % vectors * s_.lanes + Dim::Of(lane_))
                              .expr();
      finish.body.push_back(keeps_sums_
                                ? ir::Stmt(ir::Update{sums_.buffer, offset, IrNodeTy::Add, sums[i]})
                                : ir::Store{sums_.buffer, offset, sums[i]});
    }
    block.emplace_back(std::move(finish));
  }

  void AppendEpilogue(const Range& band, Block& block) {
    Plane plane = s_.result;
    Rewrite(plane.values, {{plane.values[0], sums_.Read(type_, plane.rows.position(), sums_.column,
                                                        plane.columns.position())}});
    plane.values.erase(plane.values.begin());
    s_.stores_down ? copier_.Write(plane.Transposed(), outputs_, columns_, band, block)
                   : copier_.Write(plane, outputs_, band, columns_, block);
  }

  GemmSchedule s_;
  std::vector<int> outputs_;
  LoopProgram& program_;
  Type type_;
  Expr lane_;
  Expr step_;  // Of the depth, where both operands are packed.
  Locals locals_;
  PlaneCopier copier_;
  bool keeps_sums_;  // From one block of the depth to the next.

  int64_t scratch_bytes_ = 0;
  Panels strips_;
  Panels panels_;
  Panels sums_;

  // Of the present task, and block of the depth.
  Dim batch_;
  Range rows_;
  Range columns_;
  Range depth_;
};

/// The buffer of the right operand, unless something else reads it too.
int ConstantOnlyInRhs(const GemmSchedule& schedule) {
  const int64_t buffer = kernel::LoadUnder(schedule.rhs.plane.values[0]).payload();
  std::vector<Expr> others = schedule.result.values;
  others.push_back(schedule.lhs.plane.values[0]);
  const auto reads_it = [&](const Expr& node) {
    return node.is(IrNodeTy::Load) && node.payload() == buffer;
  };
  return std::ranges::any_of(ir::PostOrder(others), reads_it) ? -1 : static_cast<int>(buffer);
}

}  // namespace

bool AppendGemm(kernel::Kernel& kernel, const Processor& processor, LoopProgram& program) {
  const std::optional<kernel::Contraction> contraction = FindContraction(kernel);
  AxisSet taken = kernel::Axes(ir::PostOrder(kernel.Roots())).all();
  if (!contraction || std::popcount(taken) > ir::kMaxAxes - 3) return false;
  const std::array spare = {kernel::TakeAxisNumber(taken), kernel::TakeAxisNumber(taken)};
  GemmSchedule schedule = ScheduleGemm(kernel, *contraction, processor);
  std::vector<int> outputs;
  for (const kernel::Output& output : kernel.outputs) outputs.push_back(output.buffer);
  if (schedule.rhs.is_constant) program.packed_constant = ConstantOnlyInRhs(schedule);
  if (program.packed_constant >= 0) program.unpacking = Unpacking::Of(schedule);
  if (schedule.chunks == 1) {
    GemmBuilder(std::move(schedule), outputs, spare, processor, program).Run({});
    return true;
  }

  // Each chunk leaves its sums in a temporary, which is laid out as the first output is.
  const Type type = contraction->sum.type();
  const Expr chunk = ir::MakeAxis(kernel::TakeAxisNumber(taken), schedule.chunks);
  const Dim size = program.buffers[outputs[0]].size;
  const auto in_temporary = [&](const Expr& offset) {
    return (Dim::Of(chunk) * size + Dim::Of(offset)).expr();
  };
  const int temporary = static_cast<int>(program.buffers.size());
  program.buffers.push_back({type, size * schedule.chunks});
  kernel.buffers.push_back(
      {graph::Variable({type, {program.buffers[temporary].size}}, "partials")});
  std::vector<Expr>& results = schedule.result.values;
  results = {results[0], in_temporary(results[1]), results[0]};
  GemmBuilder(std::move(schedule), {temporary}, spare, processor, program).Run(chunk);
  std::vector<Expr> roots = kernel.Roots();
  Rewrite(roots,
          {{contraction->sum,
            Reduce(IrNodeTy::Add, ir::Load(type, temporary, in_temporary(roots[0])), {chunk})}});
  kernel.SetRoots(roots);
  return false;
}

}  // namespace cinn::backend::cpu
