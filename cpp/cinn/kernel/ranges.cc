#include "cinn/kernel/ranges.h"

#include <algorithm>
#include <limits>

#include "cinn/ir/bounds.h"

namespace cinn::kernel {
namespace {

using ir::Expr;
using ir::IrNodeTy;

struct Range {
  int64_t lowest = std::numeric_limits<int64_t>::min();
  int64_t highest = std::numeric_limits<int64_t>::max();
};

/// A clamp is a minimum and a maximum, so nothing deeper is looked at.
Range RangeOf(const Expr& value, int depth) {
  if (value.is_constant()) return {value.payload(), value.payload()};
  if (depth == 0 || !IsClamp(value)) return {};
  const Range a = RangeOf(value.operand(0), depth - 1);
  const Range b = RangeOf(value.operand(1), depth - 1);
  return value.is(IrNodeTy::Min)
             ? Range{std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)}
             : Range{std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
}

}  // namespace

std::optional<Dim> ClampedWithin(const Expr& position, const Dim& extent) {
  constexpr int64_t kLargest = int64_t{1} << 40;  // So that the sums here cannot overflow.
  const bool is_shifted = (position.is(IrNodeTy::Add) || position.is(IrNodeTy::Sub)) &&
                          position.operand(1).is_constant();
  const Expr& base = is_shifted ? position.operand(0) : position;
  const int64_t distance = is_shifted ? position.operand(1).payload() : 0;
  const auto [lowest, highest] = RangeOf(base, 2);
  if (std::min(lowest, distance) < -kLargest || std::max(highest, distance) > kLargest) return {};
  const int64_t shift = position.is(IrNodeTy::Sub) ? -distance : distance;
  if (lowest + shift < 0 || !ProvablyAtMost(highest + shift + 1, extent)) return {};
  return Dim::Of(base) + shift;
}

}  // namespace cinn::kernel
