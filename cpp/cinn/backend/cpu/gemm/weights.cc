#include "cinn/backend/cpu/gemm/weights.h"

#include <algorithm>

#include "cinn/backend/cpu/gemm/unpacking.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;

/// Packing fewer constants one by one takes less time than compiling a transposition.
constexpr double kWorthTransposing = 2e6;

GemmSchedule::Way WayToPack(const Plane& plane) {
  const bool transposes = StrideAlong(plane.values[0], plane.rows.innermost()) == 1 &&
                          AtWorst(ExtentOf(plane.rows.innermost())) >= 8 &&
                          AtWorst(plane.rows.size() * plane.columns.size()) >= kWorthTransposing;
  return transposes ? GemmSchedule::Way::kTransposed : GemmSchedule::Way::kCopied;
}

/// The buffer that `source` reads, unless it reads several or something else reads that too.
int BufferOnlyIn(const Expr& source, const GemmSchedule& s, const GemmSchedule::Weights& weights) {
  const auto is_load = [](const Expr& node) { return node.is(ir::IrNodeTy::Load); };
  std::vector<Expr> own = ir::PostOrder(source);
  std::erase_if(own, std::not_fn(is_load));
  const auto reads_it = [&](const Expr& node) {
    return is_load(node) && node.payload() == own[0].payload();
  };
  const auto is_source = [&](const Expr& node) { return node == source; };
  std::vector<Expr> others = ir::PostOrder(weights.Values(), is_source);
  std::erase(others, source);
  std::ranges::copy(ir::PostOrder(s.result.values), std::back_inserter(others));
  std::ranges::copy(ir::PostOrder(s.lhs.plane.values), std::back_inserter(others));
  if (!std::ranges::all_of(own, reads_it) || std::ranges::any_of(others, reads_it)) return -1;
  return static_cast<int>(own[0].payload());
}

}  // namespace

PackedWeights::PackedWeights(const GemmSchedule& schedule, const GemmSchedule::Weights& operand,
                             const Expr& unit, PlaneCopier& copier, Locals& locals,
                             LoopProgram& program)
    : s_(schedule), operand_(operand) {
  ir::For batch{locals.New("batch"), 0, s_.batch.size()};
  const ir::ExprMap of_batch = s_.batch.At(Dim::Of(batch.var), locals, batch.body);
  for (const Expr& value : operand_.Sources()) {
    FlatAxes depth = operand_.depth;
    std::erase_if(depth.axes, [&](const Expr& axis) { return !Has(value.axes(), axis); });
    const Dim size = CeilDiv(s_.columns(), s_.panel) * s_.panel * depth.size();
    Panels panels{static_cast<int>(program.buffers.size()), s_.panel, depth.size()};
    sources_.push_back({value, depth, panels, size});

    Plane plane({value}, depth.axes.empty() ? FlatAxes{{unit}} : depth, operand_.columns);
    LoopProgram::Packing packing{.replaces = BufferOnlyIn(value, s_, operand_)};
    if (const std::optional<Unpacking> unpacking = Unpacking::Of(plane, s_.batch, s_.panel))
      packing.unpack = *unpacking;
    program.buffers.push_back({.type = value.type(),
                               .size = s_.batch.size() * size + s_.lanes * s_.panel,
                               .packing = std::move(packing)});
    Rewrite(plane.values, of_batch);
    panels.base = Dim::Of(batch.var) * size;
    copier.Pack({plane, WayToPack(plane)}, plane.rows.Whole(), plane.columns.Whole(), panels,
                batch.body);
  }
  program.phases.push_back({.body = {std::move(batch)}, .tasks = 1, .packs = true});
  if (s_.multiplication.needs_corrections) AddCorrections(program);
}

void PackedWeights::AddCorrections(LoopProgram& program) {
  const PackedWords layout{(s_.batch.size() * CeilDiv(s_.columns(), s_.panel)).constant(),
                           s_.depth().constant(), s_.panel / s_.lanes, s_.lanes};
  const auto derive = [layout, buffer = sources_[0].panels.buffer,
                       group = s_.multiplication.group](std::span<const Tensor> packed) {
    return StepsToCorrect(packed[buffer], layout, group);
  };
  corrections_ = static_cast<int>(program.buffers.size());
  program.buffers.push_back({.type = Int(32), .packing = LoopProgram::Packing{.derive = derive}});
}

ir::ExprMap PackedWeights::At(const Place& place) const {
  ir::ExprMap values = operand_.depth.Formulas(place.depth);
  for (const auto& [value, depth, panels, matrix_size] : sources_) {
    Expr row = depth.position().expr();
    Rewrite(row, values);
    Panels matrix = panels;
    matrix.base = place.batch * matrix_size;
    const bool is_whole = depth.axes.size() == operand_.depth.axes.size();
    values.emplace(value, matrix.Read(value.type(), is_whole ? place.depth : Dim::Of(row),
                                      place.panel, place.column));
  }
  values.merge(operand_.columns.Formulas(place.column));
  return values;
}

std::vector<Expr> PackedWeights::Ahead(const Place& place) const {
  constexpr int kPageBytes = 4096;
  const ir::ExprMap reads = At(place);
  std::vector<Expr> loads;
  for (const Source& source : sources_) {
    const Expr& first = reads.at(source.value);
    const int size = first.type().bytes();
    const int64_t in_step =
        int64_t{s_.step} * s_.panel * size * source.depth.size().constant() / s_.depth().constant();
    for (int64_t line = 0; line < in_step && 2 * in_step >= kCacheLineBytes;
         line += kCacheLineBytes)
      loads.push_back(Load(first.type(), source.panels.buffer,
                           (Dim::Of(first.operand(0)) + (kPageBytes + line) / size).expr()));
  }
  return loads;
}

}  // namespace cinn::backend::cpu
