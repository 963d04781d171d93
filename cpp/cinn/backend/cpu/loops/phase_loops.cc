// Builds each phase's loops over tasks and tiles, and gives every temporary a place in memory.
#include <algorithm>

#include "cinn/backend/cpu/loops/loop_nest.h"
#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/backend/slots.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/align.h"
#include "cinn/kernel/exponentials.h"
#include "cinn/kernel/math/expand.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cpu {
namespace {

using ir::Block;
using ir::IrNodeTy;
using kernel::Stage;
using kernel::StagedKernel;

/// Where the values of a temporary are, as a function of its axes.
struct Place {
  int buffer;
  Dim offset;
};

/// A copy of a load in scratch.
struct Transposition {
  Expr load;
  Expr vector_axis;
  Place place;
  size_t lifetime;
};

/// A reduction that left a row of results for each chunk of its axes.
struct Partials {
  int buffer;
  int total;  // The buffer for their combination.
  Dim rows;
  IrNodeTy combiner;
};

bool IsShortSum(const Dim& steps) { return ProvablyAtMost(steps, kMemorySumSteps); }

/// The type of a temporary's elements if each is updated many times.
Type LongSumType(const Stage& stage) {
  const bool is_sum = stage.reduced != 0 && CombinerOf(stage.value) == IrNodeTy::Add;
  return is_sum && stage.value.type() == Float(32) ? Float(64) : stage.value.type();
}

class KernelBuilder {
 public:
  KernelBuilder(const StagedKernel& kernel, double bytes, const Processor& processor,
                LoopProgram& program)
      : kernel_(kernel),
        processor_(processor),
        program_(program),
        schedule_(ChooseSchedule(kernel, bytes, processor)),
        last_read_(kernel.stages.size()) {
    for (size_t p = 0; p < kernel.phases.size(); ++p) {
      for (size_t s = 0; s < kernel.phases[p].loop_nests.size(); ++s) {
        for (const int stage : kernel.phases[p].loop_nests[s].stages) {
          for (const int read : kernel.stages[stage].reads) last_read_[read] = {p, s};
        }
      }
    }
  }

  void Run() {
    for (phase_ = 0; phase_ < kernel_.phases.size(); ++phase_) {
      AddPhase();
      for (const Partials& partials : std::exchange(partials_, {})) AddCombiningPhase(partials);
    }
  }

 private:
  const PhaseSchedule& schedule() const { return schedule_.phases[phase_]; }

  void AddPhase() {
    LoopProgram::Phase phase{.tasks = 1, .work = schedule().work, .schedule = schedule().str()};
    for (const Cut& cut : schedule().cuts) phase.tasks *= cut.chunks();
    ir::For task{locals_.New("task"), Dim::Of(FirstTask()), Dim::Of(EndTask())};
    if (processor_.is_serial) task = {task.var, 0, 1};
    PlaceChunk(Dim::Of(task.var), task.body);

    tile_ = chunk_;
    std::vector<ir::For> tile_loops;
    for (const Cut& cut : schedule().cuts) {
      if (cut.tile == cut.chunk) continue;
      const Range chunk = chunk_[cut.axis];
      ir::For& loop =
          tile_loops.emplace_back(locals_.New("tile"), chunk.begin, chunk.end, cut.tile);
      tile_.Set(cut.axis, locals_.Piece(chunk, Dim::Of(loop.var), cut.tile, loop.body));
    }
    Block body;
    for (loop_nest_ = 0; loop_nest_ < schedule().loop_nests.size(); ++loop_nest_)
      AddLoopNest(task.body, body);
    for (; !tile_loops.empty(); tile_loops.pop_back()) {
      std::ranges::move(body, std::back_inserter(tile_loops.back().body));
      body = {std::move(tile_loops.back())};
    }
    std::ranges::move(body, std::back_inserter(task.body));
    phase.body.emplace_back(std::move(task));

    const Layout scratch = LayOut(std::exchange(scratch_lifetimes_, {}));
    for (size_t i = 0; i < scratch_buffers_.size(); ++i)
      program_.buffers[scratch_buffers_[i]].scratch_offset = scratch.offsets[i];
    scratch_buffers_.clear();
    transpositions_.clear();
    phase.scratch_bytes = scratch.bytes;
    program_.phases.push_back(std::move(phase));
  }

  /// Finds which chunk of each outer axis belongs to `task`.
  void PlaceChunk(Dim task, Block& block) {
    chunk_ = {};
    chunk_numbers_.assign(schedule().cuts.size(), 0);
    for (size_t i = schedule().cuts.size(); i-- > 0;) {
      const Cut& cut = schedule().cuts[i];
      if (cut.chunks() == 1) continue;
      chunk_numbers_[i] = task;
      if (i > 0) {
        const Dim count = locals_.Name("count", cut.chunks(), block);
        chunk_numbers_[i] = locals_.Name("chunk", Mod(task, count), block);
        task = locals_.Name("task", FloorDiv(task, count), block);
      }
      const Dim start = locals_.Name("start", chunk_numbers_[i] * cut.chunk, block);
      chunk_.Set(cut.axis, locals_.Piece(Range::Whole(cut.axis), start, cut.chunk, block));
    }
  }

  /// `before_tiles` runs once for each task, and `block` once for each tile.
  void AddLoopNest(Block& before_tiles, Block& block) {
    const kernel::LoopNest& loop_nest = kernel_.phases[phase_].loop_nests[loop_nest_];
    const NestSchedule& loops = schedule().loop_nests[loop_nest_];
    ir::ExprMap reads;
    for (const Expr& node : kernel_.NodesOf(loop_nest.stages)) {
      if (!kernel_.IsOtherTemporary(node, loop_nest.stages)) continue;
      reads.emplace(node, Cast(Read(places_.at(kernel_.temporary_of.at(node))), node.type()));
    }
    for (const TransposedLoad& load : loops.transposed)
      reads.emplace(load.load, Read(Transposed(load, loops, block)));
    std::vector<Expr> values;
    for (const int stage : loop_nest.stages) values.push_back(kernel_.stages[stage].body());
    Rewrite(values, reads);
    kernel::math::Expand(values, processor_.math);

    std::vector<Action> actions;
    for (const int index : loop_nest.stages) {
      const Stage& stage = kernel_.stages[index];
      Action action{stage.buffer, stage.offset, values[actions.size()], stage.reduced};
      if (loops.streamed.contains(index)) action.streams = loops.streamed.at(index);
      const Dim steps = MemorySteps(stage, loops);
      if (stage.reduced != 0) action.combiner = CombinerOf(stage.value);
      action.updates = steps != 1;
      if (stage.is_temporary()) {
        const bool is_short = IsShortSum(steps) || IsShortSum(ElementsOfTask(stage));
        const Place place =
            PlaceTemporary(index, is_short ? stage.value.type() : LongSumType(stage));
        action.buffer = place.buffer;
        action.offset = place.offset.expr();
      }
      if (action.updates) {
        const bool spans_tiles = (stage.reduced & kernel_.phases[phase_].outer) != 0;
        AddReset(action, schedule_.layouts[index], spans_tiles ? chunk_ : tile_,
                 spans_tiles ? before_tiles : block);
      }
      actions.push_back(std::move(action));
    }
    AppendLoopNest(loops, actions, tile_, locals_, block);
  }

  /// How often a task writes each result of `stage`.
  Dim MemorySteps(const Stage& stage, const NestSchedule& loop_nest) const {
    Dim steps = 1;
    for (const Cut& cut : schedule().cuts) {
      if (Has(stage.reduced, cut.axis) && cut.tile != cut.chunk)
        steps *= AsFactor(CeilDiv(cut.chunk, cut.tile));
    }
    for (const Loop& loop :
         std::span(loop_nest.loops)
             .first(loop_nest.loops.size() - RegisterLoops(loop_nest, stage.reduced))) {
      if (Has(stage.reduced, loop.axis))
        steps *= CeilDiv(tile_[loop.axis].longest, std::max<int64_t>(loop.block, 1));
    }
    return steps;
  }

  /// The most elements that a task combines into each result of `stage`.
  Dim ElementsOfTask(const Stage& stage) const {
    Dim elements = 1;
    for (const Expr& axis : kernel_.axes.Of(stage.reduced))
      elements *= AsFactor(chunk_[axis].longest);
    return elements;
  }

  void AddReset(const Action& reduction, const std::vector<Expr>& layout, const Ranges& ranges,
                Block& block) {
    const Type type = program_.buffers[reduction.buffer].type;
    AppendLoopNest(FillSchedule(layout, type, processor_),
                   {{reduction.buffer, reduction.offset, Identity(reduction.combiner, type)}},
                   ranges, locals_, block);
  }

  Expr Read(const Place& place) const {
    return ir::Load(program_.buffers[place.buffer].type, place.buffer, place.offset.expr());
  }

  int AddBuffer(Type type, const Dim& size) {
    program_.buffers.push_back({type, size});
    return static_cast<int>(program_.buffers.size()) - 1;
  }

  /// A tile's worth of values, which lives until the loop nest `last_use`. `padded` axes have room
  /// up to a multiple of `side`.
  Place AddScratch(Type type, const std::vector<Expr>& layout, size_t last_use, AxisSet padded = 0,
                   int side = 1) {
    ir::Index index;
    Shape shape;
    for (const Expr& axis : layout) {
      const Dim length = schedule().Length(axis);
      index.push_back(Dim::Of(axis) - tile_[axis].begin);
      shape.push_back(Has(padded, axis) ? CeilDiv(length, side) * side : length);
    }
    // Rows a power of two apart would compete for a few sets of the cache.
    if (padded != 0 && ExactQuotient(shape.back() * type.bytes(), 512))
      shape.back() += kCacheLineBytes / type.bytes();
    const int buffer = AddBuffer(type, ElementCount(shape));
    program_.buffers[buffer].in_scratch = true;
    scratch_buffers_.push_back(buffer);
    scratch_lifetimes_.push_back({ElementCount(shape) * type.bytes(), static_cast<int>(loop_nest_),
                                  static_cast<int>(last_use)});
    return {buffer, ir::Flatten(index, shape)};
  }

  /// Gives the place where the temporary is written, and records the one where it is read.
  Place PlaceTemporary(int temporary, Type type) {
    const Stage& stage = kernel_.stages[temporary];
    const std::vector<Expr>& layout = schedule_.layouts[temporary];
    if (last_read_[temporary].first == phase_)
      return places_[temporary] = AddScratch(type, layout, last_read_[temporary].second);

    ir::Index index;
    Shape shape;
    for (const Expr& axis : layout) {
      index.push_back(Dim::Of(axis));
      shape.push_back(ExtentOf(axis));
    }
    const Dim size = ElementCount(shape);
    const Dim offset = ir::Flatten(index, shape);
    Dim rows = 1;
    Dim row;
    for (size_t i = 0; i < schedule().cuts.size(); ++i) {
      const Cut& cut = schedule().cuts[i];
      if (!Has(stage.reduced, cut.axis)) continue;
      row = row * cut.chunks() + chunk_numbers_[i];
      rows *= cut.chunks();
    }
    const Place written{AddBuffer(type, rows * size), row * size + offset};
    if (rows == 1) return places_[temporary] = written;
    places_[temporary] = {AddBuffer(IsShortSum(rows) ? type : LongSumType(stage), size), offset};
    partials_.push_back({written.buffer, places_[temporary].buffer, rows, CombinerOf(stage.value)});
    return written;
  }

  /// The loop nests of a phase share a copy.
  Place Transposed(const TransposedLoad& load, const NestSchedule& loop_nest, Block& block) {
    const auto is_same = [&](const Transposition& other) {
      return other.load == load.load && other.vector_axis == loop_nest.vector_axis;
    };
    const auto earlier = std::ranges::find_if(transpositions_, is_same);
    if (earlier != transpositions_.end()) {
      scratch_lifetimes_[earlier->lifetime].last = static_cast<int>(loop_nest_);
      return earlier->place;
    }
    const Place place = AddTransposition(load, loop_nest, block);
    transpositions_.push_back(
        {load.load, loop_nest.vector_axis, place, scratch_lifetimes_.size() - 1});
    return place;
  }

  /// Copies a tile of a load to scratch, where it is contiguous along the vector axis.
  Place AddTransposition(const TransposedLoad& transposed, const NestSchedule& loop_nest,
                         Block& block) {
    const auto& [load, column, side, prefetches] = transposed;
    const Expr& row = loop_nest.vector_axis;
    std::vector<Expr> layout = kernel_.axes.Of(load.axes() & ~row.axes() & ~column.axes());
    const size_t others = layout.size();
    layout.insert(layout.end(), {column, row});
    const Place place =
        AddScratch(load.type(), layout, loop_nest_, row.axes() | column.axes(), side);

    const auto loop_over = [&](const Expr& axis, int step, ir::Stmt body) {
      return ir::For{axis, tile_[axis].begin, tile_[axis].end, step, 1, false, {std::move(body)}};
    };

    const Dim rows = tile_[row].IsMultipleOf(side) ? side : tile_[row].end - Dim::Of(row);
    ir::For nest = loop_over(
        column, side, ir::TransposeBlock{load, row, rows, place.buffer, place.offset.expr()});
    for (int i = 0; prefetches && i < side; ++i) {
      Expr ahead = load;
      Rewrite(ahead, {{row, (Dim::Of(row) + 2 * side + i).expr()}});
      nest.body.emplace_back(ir::Prefetch{ahead});
    }
    nest.lanes = side;
    Block squares = {nest};
    if (const Range columns = tile_[column]; !columns.IsMultipleOf(side)) {
      // Only the last is masked, since masked loads from memory are slow.
      const Dim whole = locals_.Name("whole", columns.end - Mod(columns.length(), side), block);
      std::get<ir::For>(squares[0]).end = nest.begin = whole;
      nest.masked = true;
      squares.emplace_back(std::move(nest));
    }
    nest = ir::For{row, tile_[row].begin, tile_[row].end, side, 1, false, std::move(squares)};
    for (size_t i = others; i-- > 0;) nest = loop_over(layout[i], 1, std::move(nest));
    block.emplace_back(std::move(nest));
    return place;
  }

  /// Combining partial results is a kernel of its own, whose reduced axis is never cut.
  void AddCombiningPhase(const Partials& partials) {
    const Type type = program_.buffers[partials.total].type;
    const Dim size = program_.buffers[partials.total].size;
    const Expr row = ir::MakeAxis(0, partials.rows);
    const Dim column = size == 1 ? 0 : Dim::Of(ir::MakeAxis(1, size));
    const Expr partial = Read({partials.buffer, Dim::Of(row) * size + column});
    const Expr total = Reduce(partials.combiner, Cast(partial, type), {row});
    StagedKernel combining{kernel::Axes(ir::PostOrder(total))};
    combining.stages = {{total, column.axes(), row.axes(), partials.total, column.expr()}};
    combining.phases = {{column.axes(), {{combining.axes.all(), {0}}}}};
    KernelBuilder(combining, /*bytes=*/0, processor_, program_).Run();
  }

  const StagedKernel& kernel_;
  const Processor& processor_;
  LoopProgram& program_;
  Schedule schedule_;
  Locals locals_;
  std::vector<std::pair<size_t, size_t>>
      last_read_;  // For each temporary: a phase, and a loop nest of it.
  std::unordered_map<int, Place> places_;

  // Of the present phase.
  size_t phase_ = 0;
  size_t loop_nest_ = 0;
  Ranges chunk_;
  Ranges tile_;
  std::vector<Dim> chunk_numbers_;  // For each cut.
  std::vector<int> scratch_buffers_;
  std::vector<Lifetime> scratch_lifetimes_;
  std::vector<Transposition> transpositions_;
  std::vector<Partials> partials_;
};

}  // namespace

void AppendKernel(kernel::Kernel kernel, const Processor& processor, LoopProgram& program) {
  MergeAxes(kernel);
  MarkExponentials(kernel);
  if (!processor.is_serial && AppendGemm(kernel, processor, program)) return;
  const kernel::Totals totals = EstimateTotals(kernel);
  const double bytes = totals.bytes_read + totals.bytes_written;
  KernelBuilder(ArrangePhases(kernel, bytes), bytes, processor, program).Run();
}

std::vector<LoopProgram::Buffer> BuffersOf(const kernel::Kernel& kernel) {
  std::vector<LoopProgram::Buffer> buffers;
  buffers.reserve(kernel.buffers.size());
  for (const kernel::Buffer& buffer : kernel.buffers)
    buffers.push_back({buffer.variable.type(), ElementCount(buffer.variable.shape())});
  return buffers;
}

LoopProgram BuildLoops(kernel::Kernel kernel, const Processor& processor) {
  LoopProgram program{BuffersOf(kernel)};
  kernel.chain ? AppendChain(*kernel.chain, processor, program)
               : AppendKernel(std::move(kernel), processor, program);
  return program;
}

}  // namespace cinn::backend::cpu
