#include "cinn/kernel/contraction.h"

#include <algorithm>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/access.h"
#include "cinn/kernel/work.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

/// A register tile unrolls a block, so its size bounds the code's.
constexpr int64_t kLongestBlock = 256;

bool IsLoad(const Expr& node) { return node.is(IrNodeTy::Load); }

bool IsDirectLoad(const Expr& load) {
  return load.defined() && !Access{load, load.type(), Dim::Of(load.operand(0))}.IsIndirect();
}

bool IsCheap(const Expr& node) {
  return IsLoad(node) ? IsDirectLoad(node) : !node.is(IrNodeTy::Reduce) && WorkOf(node) <= 4;
}

/// Large weights are read fastest from panels, and programs for other numbers of rows share those.
/// A product with small ones gains more from fusing.
bool SuitsOneRow(const Kernel& kernel, const Expr& value) {
  constexpr int64_t kLargeBytes = 512 << 10;
  return IsNarrowWeights(kernel, value) ||
         (IsLoad(value) && IsWeights(kernel, value) &&
          kernel.buffers[value.payload()].constant.bytes() >= kLargeBytes);
}

std::optional<Contraction> AsContraction(const Kernel& kernel, const Expr& reduction) {
  const Expr& term = reduction.operand(0);
  if (CombinerOf(reduction) != IrNodeTy::Add || !IsCall(term, ir::Builtin::kProduct)) return {};
  const AxisSet left = term.operand(0).axes() & reduction.axes();
  const AxisSet right = term.operand(1).axes() & reduction.axes();
  Contraction c{reduction,     term.operand(0), term.operand(1),     left & right,
                left & ~right, right & ~left,   BoundAxes(reduction)};
  if (c.columns == 0) c = c.Swapped();
  if (c.columns == 0 || (c.rows == 0 && !SuitsOneRow(kernel, c.rhs))) return {};
  return c;
}

/// `outer` sums over batch axes of the contraction `inner`, and scales each of its results by what
/// depends on the row alone, and by weights.
std::optional<Contraction> AsBlocks(const Kernel& kernel, const Expr& inner, const Expr& outer) {
  std::optional<Contraction> c = AsContraction(kernel, inner);
  const AxisSet blocks = BoundAxes(outer);
  if (!c || !MultipliesBytes(*c) || CombinerOf(outer) != IrNodeTy::Add ||
      !IsCall(outer.operand(0), ir::Builtin::kProduct) || outer.type() != Float(32) ||
      !ir::IsSubset(blocks, c->batch) || outer.axes() != (inner.axes() & ~blocks) ||
      !IsNarrowWeights(kernel, c->rhs) ||
      AtWorst(Axes(ir::PostOrder(inner)).Volume(c->depth)) > kLongestBlock)
    return {};
  const std::vector<Expr> nodes = ir::PostOrder(
      outer.operand(0), [&](const Expr& node) { return node == inner || IsLoad(node); });
  const auto suits = [&](const Expr& node) {
    if (!IsLoad(node) || (node.axes() & c->columns) == 0) return node == inner || IsCheap(node);
    return (node.axes() & c->rows) == 0 && IsWeights(kernel, node);
  };
  if (std::ranges::count(nodes, inner) == 0 || !std::ranges::all_of(nodes, suits)) return {};
  c->block_sum = std::exchange(c->sum, outer);
  c->blocks = blocks;
  c->batch &= ~blocks;
  c->depth |= blocks;
  return c;
}

std::vector<Expr> ReductionsOf(const Kernel& kernel) {
  std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
  std::erase_if(nodes, [](const Expr& node) { return !node.is(IrNodeTy::Reduce); });
  return nodes;
}

}  // namespace

bool MultipliesBytes(const Contraction& contraction) {
  const auto is_widened_byte = [](const Expr& value) {
    return value.is(IrNodeTy::Cast) && value.type() == Int(32) &&
           value.operand(0).type().is_integer() && value.operand(0).type().bits() == 8;
  };
  return is_widened_byte(contraction.lhs) && is_widened_byte(contraction.rhs);
}

Expr LoadUnder(Expr value) {
  if (IsCall(value, ir::Builtin::kJoinBytes)) value = value.operand(0);
  while (value.is(IrNodeTy::Cast) || IsCall(value, ir::Builtin::kConvert)) value = value.operand(0);
  return IsLoad(value) ? value : Expr();
}

bool IsWeights(const Kernel& kernel, const Expr& value) {
  constexpr size_t kMostNodes = 32;
  const auto is_constant = [&](const Expr& node) {
    return IsLoad(node) ? kernel.buffers[node.payload()].constant.defined()
                        : !node.is(IrNodeTy::Var);
  };
  const std::vector<Expr> nodes = ir::PostOrder(value, IsLoad);
  return nodes.size() <= kMostNodes && std::ranges::any_of(nodes, IsLoad) &&
         std::ranges::all_of(ir::PostOrder(value), is_constant) &&
         std::ranges::all_of(nodes, IsCheap);
}

bool IsNarrowWeights(const Kernel& kernel, const Expr& value) {
  const auto is_narrow = [&](const Expr& node) {
    return IsLoad(node) && node.type().bits() < value.type().bits();
  };
  return IsWeights(kernel, value) && std::ranges::any_of(ir::PostOrder(value, IsLoad), is_narrow);
}

std::optional<Contraction> FindContraction(const Kernel& kernel) {
  const std::vector<Expr> reductions = ReductionsOf(kernel);
  if (reductions.empty() || reductions.size() > 2) return {};
  const auto is_epilogue = [&](const Output& output) {
    return output.offset.axes() == reductions.back().axes() && !output.value.is(IrNodeTy::Guarded);
  };
  if (!std::ranges::all_of(kernel.outputs, is_epilogue)) return {};
  return reductions.size() == 1 ? AsContraction(kernel, reductions[0])
                                : AsBlocks(kernel, reductions[0], reductions[1]);
}

std::optional<Contraction> FindPlainContraction(const Kernel& kernel) {
  std::optional<Contraction> contraction = FindContraction(kernel);
  return contraction && contraction->IsPlain() ? contraction : std::nullopt;
}

void ExpectTiledContraction(const Kernel& kernel) {
  const auto is_contraction = [&](const Expr& reduction) {
    return AsContraction(kernel, reduction).has_value();
  };
  if (std::ranges::none_of(ReductionsOf(kernel), is_contraction)) return;
  const std::optional<Contraction> contraction = FindContraction(kernel);
  if (!contraction) throw TooComplex("a matrix product takes only elementwise ops on its result");
  for (const Expr& operand : {contraction->lhs, contraction->rhs}) {
    if (!IsDirectLoad(LoadUnder(operand)) && !IsNarrowWeights(kernel, operand))
      throw TooComplex("an operand of a matrix product would be computed again for each block");
  }
}

}  // namespace cinn::kernel
