#include "cinn/backend/cpu/gemm/words.h"

#include <algorithm>

#include "cinn/backend/cpu/gemm/plane.h"
#include "cinn/graph/ops/nibbles.h"
#include "cinn/ir/build.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;

/// The bytes at four neighbouring places of `axis`, of which `words` counts the fours. Those past
/// its end are 0.
Expr WordOf(const Expr& byte, const Expr& axis, const Expr& words) {
  const Type type = byte.type().is_int() ? Int(32) : UInt(32);
  const bool is_whole = ExactQuotient(ExtentOf(axis), 4).has_value();
  if (const auto nibble = graph::ops::AsNibble(byte); nibble && !Has(nibble->half.axes(), axis))
    return nibble->InEachByteOf(WordOf(nibble->byte, axis, words));

  std::vector<Expr> bytes;
  for (int i = 0; i < 4; ++i) {
    const Dim place = Dim::Of(words) * 4 + i;
    Expr own = byte;
    Rewrite(own, {{axis, (is_whole ? place : ir::Min(place, ExtentOf(axis) - 1)).expr()}});
    bytes.push_back(is_whole ? own : Select(IndexLess(place, ExtentOf(axis)), own, 0));
  }
  if (is_whole && IsPlainLoad(byte) && StrideOf(Dim::Of(byte.operand(0)), axis) == Dim(1)) {
    if (const std::optional<Dim> offset = ExactQuotient(Dim::Of(bytes[0].operand(0)), 4))
      return Load(type, static_cast<int>(byte.payload()), offset->expr());
  }
  return Expr::Make(IrNodeTy::Call, type, std::move(bytes),
                    static_cast<int64_t>(ir::Builtin::kJoinBytes));
}

}  // namespace

std::vector<Expr> JoinIntoWords(kernel::Contraction& c, const Processor& processor) {
  std::vector<Expr> depth = kernel::Axes(ir::PostOrder(c.sum)).Of(c.depth);
  if (!MultipliesBytes(c)) return depth;
  Expr& words = *std::ranges::min_element(depth, {}, [&](const Expr& axis) {
    return std::tuple(Has(c.blocks, axis), -std::min(AtWorst(ExtentOf(axis)), 4.0),
                      StrideAlong(c.lhs, axis));
  });
  const Expr axis = std::exchange(
      words, ir::MakeAxis(static_cast<int>(words.payload()), CeilDiv(ExtentOf(words), 4)));
  c.lhs = WordOf(c.lhs.operand(0), axis, words);
  c.rhs = WordOf(c.rhs.operand(0), axis, words);
  // A nibble means the same with either signedness.
  if (AreNibbles(c.rhs) && processor.dots == ByteDots::kEqualSigns)
    c.rhs = Bitcast(c.rhs, c.lhs.type());
  return depth;
}

bool AreNibbles(const Expr& words) { return words.is(IrNodeTy::And); }

}  // namespace cinn::backend::cpu
