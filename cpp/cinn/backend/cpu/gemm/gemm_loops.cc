// The loops of a matrix product: tasks, blocks of the depth, bands of rows, and register tiles.
#include <algorithm>
#include <bit>

#include "cinn/backend/cpu/gemm/tiles.h"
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
        copier_(s_.lanes, spare[0], processor, locals_),
        weights_(s_.weights ? std::optional<PackedWeights>(std::in_place, s_, *s_.weights,
                                                           ir::MakeAxis(spare[1], 1), copier_,
                                                           locals_, program)
                            : std::nullopt),
        tiles_(s_, at_, weights_ ? &*weights_ : nullptr, spare, locals_) {}

  /// The outputs' offsets may depend on `chunk`.
  void Run(const Expr& chunk) {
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
    at_.batch = number(0);
    at_.batch_axes = s_.batch.At(at_.batch, locals_, task.body);
    ir::ExprMap fixed = at_.batch_axes;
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

  int AddScratch(Type type, int64_t size) {
    program_.buffers.push_back({type, size, /*in_scratch=*/true, scratch_bytes_});
    scratch_bytes_ += InCacheLines(size * type.bytes()).constant();
    return static_cast<int>(program_.buffers.size()) - 1;
  }

  /// Transposing writes whole squares, so a packed operand has room for a square's rows more.
  void PlaceScratch() {
    const int64_t padded_depth = (s_.depth_block + s_.lanes - 1) / s_.lanes * s_.lanes;
    if (s_.lhs.way != Way::kInPlace) {
      // Rows a power of two apart would compete for a few sets of the cache.
      at_.strips = {.width = padded_depth + s_.lanes};
      at_.strips.buffer =
          AddScratch(s_.lhs.plane.values[0].type(), (s_.band + s_.lanes) * at_.strips.width);
    }
    if (s_.weights ? s_.decodes : s_.rhs.way != Way::kInPlace) {
      at_.panels = {.width = s_.panel, .height = s_.depth_block, .column = columns_.begin};
      at_.panels.buffer =
          AddScratch(s_.rhs.plane.values[0].type(),
                     s_.depth_block * s_.column_block + int64_t{s_.lanes} * s_.panel);
    }
    at_.sums = {.width = s_.column_block + s_.lanes, .row = rows_.begin, .column = columns_.begin};
    at_.sums.buffer =
        AddScratch(s_.sum_type(), (s_.keeps_sums() ? s_.row_block : s_.band) * at_.sums.width);
  }

  /// 1 where the weights are decoded into panels, and else 0.
  Dim SharesDecoding() const {
    return s_.decodes ? OneIfNegative(GemmSchedule::kFewRows - s_.rows()) : 0;
  }

  /// Runs `body` if `condition`, which is 0 or 1, is 1.
  void AppendIf(const Dim& condition, Block& block, const std::function<void(Block&)>& body) {
    if (condition == 0) return;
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
    at_.depth = Piece(s_.lhs.plane.columns.Whole(), number, s_.depth_block, loop.body);
    // A depth such as 512 * n is cut into whole blocks, but at n = 0 its one block is empty.
    if (!ProvablyAtMost(1, s_.depth()) && (at_.depth.end - at_.depth.begin).is_constant())
      at_.depth.end = locals_.Name("stop", ir::Min(at_.depth.end, s_.depth()), loop.body);
    at_.panels.row = at_.depth.begin;
    if (!s_.weights && s_.rhs.way != Way::kInPlace)
      copier_.Pack(s_.rhs, at_.depth, columns_, at_.panels, loop.body);
    AppendIf(SharesDecoding(), loop.body,
             [&](Block& body) { tiles_.AppendDecoding(columns_, body); });
    const Dim is_first = s_.keeps_sums() ? 1 - ir::Min(number - first, 1) : 0;
    const Dim is_last = s_.keeps_sums() ? ir::Max(number + 2 - end, 0) : 1;
    ir::For bands{locals_.New("band"), rows_.begin, rows_.end, s_.band};
    AppendBand(locals_.Piece(rows_, Dim::Of(bands.var), s_.band, bands.body), is_first, is_last,
               bands.body);
    loop.body.emplace_back(std::move(bands));
    block.emplace_back(std::move(loop));
  }

  void AppendBand(const Range& band, const Dim& is_first, const Dim& is_last, Block& block) {
    if (s_.lhs.way != Way::kInPlace) {
      at_.strips.row = band.begin;
      at_.strips.column = at_.depth.begin;
      copier_.Pack(s_.lhs, band, at_.depth, at_.strips, block);
    }
    if (!s_.keeps_sums()) at_.sums.row = band.begin;
    AppendIf(is_first, block,
             [&](Block& body) { copier_.Clear(s_.sum_type(), band, columns_, at_.sums, body); });
    const Dim reads_weights = s_.weights ? 1 - SharesDecoding() : 0;
    AppendIf(reads_weights, block, [&](Block& body) {
      AppendTiles(band, s_.decodes ? GemmSchedule::kFewRows : s_.strip, /*reads_weights=*/true,
                  body);
    });
    AppendIf(1 - reads_weights, block,
             [&](Block& body) { AppendTiles(band, s_.strip, /*reads_weights=*/false, body); });
    AppendIf(is_last, block, [&](Block& body) {
      if (s_.multiplication.needs_corrections) tiles_.AppendCorrections(band, columns_, body);
      AppendEpilogue(band, body);
    });
  }

  void AppendTiles(const Range& band, int strip, bool reads_weights, Block& block) {
    ForEachPiece(band, PieceLengths(s_.rows(), strip, 1), block,
                 [&](const Dim& row, int rows, Block& of_strip) {
                   std::vector<int> widths = PieceLengths(s_.columns(), s_.panel, s_.lanes);
                   if (reads_weights && rows == 1 && s_.row_panels > 1)
                     widths.insert(widths.begin(), s_.row_panels * s_.panel);
                   ForEachPiece(columns_, widths, of_strip,
                                [&](const Dim& column, int columns, Block& tile) {
                                  tiles_.Append({row, rows, column, columns, reads_weights}, tile);
                                });
                 });
  }

  /// The usual length, and those for what it leaves of `size`, in multiples of `unit`.
  static std::vector<int> PieceLengths(const Dim& size, int usual, int unit) {
    if (!size.is_constant()) {
      if (unit != 1 || usual <= 2) return {usual, unit};
      // Rows such as 3 * n are most often those of one token, which should then take one pass.
      for (int least = usual - 1; least > 2; --least) {
        if (ExactQuotient(size, least)) return {usual, least, 2, 1};
      }
      return {usual, 2, 1};
    }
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

  void AppendEpilogue(const Range& band, Block& block) {
    Plane plane = s_.result;
    Rewrite(plane.values,
            {{plane.values[0], at_.sums.Read(s_.sum_type(), plane.rows.position(), at_.sums.column,
                                             plane.columns.position())}});
    plane.values.erase(plane.values.begin());
    s_.stores_down ? copier_.Write(plane.Transposed(), outputs_, columns_, band, block)
                   : copier_.Write(plane, outputs_, band, columns_, block);
  }

  GemmSchedule s_;
  std::vector<int> outputs_;
  LoopProgram& program_;
  Locals locals_;
  PlaneCopier copier_;
  std::optional<PackedWeights> weights_;
  int64_t scratch_bytes_ = 0;

  // Of the present task, and block of the depth.
  Workspace at_;
  Range rows_;
  Range columns_;
  TileBuilder tiles_;
};

}  // namespace

bool AppendGemm(kernel::Kernel& kernel, const Processor& processor, LoopProgram& program) {
  const std::optional<kernel::Contraction> contraction = FindContraction(kernel);
  AxisSet taken = kernel::Axes(ir::PostOrder(kernel.Roots())).all();
  if (!contraction || std::popcount(taken) > ir::kMaxAxes - 4) return false;
  const std::array spare = {kernel::TakeAxisNumber(taken), kernel::TakeAxisNumber(taken)};
  const Expr unit = ir::MakeAxis(kernel::TakeAxisNumber(taken), 1);
  std::optional<GemmSchedule> scheduled = ScheduleGemm(kernel, *contraction, unit, processor);
  if (!scheduled) return false;
  GemmSchedule& schedule = *scheduled;
  std::vector<int> outputs;
  for (const kernel::Output& output : kernel.outputs) outputs.push_back(output.buffer);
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
