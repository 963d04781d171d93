#include "cinn/backend/cpu/loops/range.h"

#include "cinn/common/text.h"
#include "cinn/ir/build.h"
#include "cinn/ir/index.h"

namespace cinn::backend::cpu {
namespace {

int64_t KnownFactor(const Dim& dim) {
  int64_t factor = dim.constant();
  for (const Dim::Term& term : dim.terms()) factor = std::gcd(factor, term.coefficient);
  return factor;
}

}  // namespace

Range Range::Whole(const ir::Expr& axis) {
  const Dim extent = ExtentOf(axis);
  return {0, extent, extent, 0, KnownFactor(extent)};
}

bool Range::IsMultipleOf(int64_t step) const {
  return KnownFactor(length()) % step == 0 || std::gcd(begin_multiple, end_multiple) % step == 0;
}

Range Ranges::operator[](const ir::Expr& axis) const {
  const auto found = ranges_.find(axis);
  return found == ranges_.end() ? Range::Whole(axis) : found->second;
}

ir::Expr Locals::New(std::string_view hint, Type type) {
  ++count_;
  return ir::Var(Str(hint, count_), type, count_);
}

Dim Locals::Name(std::string_view hint, const Dim& value, ir::Block& block) {
  if (value.is_constant()) return value;
  const ir::Expr name = New(hint);
  block.emplace_back(ir::Let{name, value.expr()});
  return Dim::Of(name);
}

Range Locals::Piece(const Range& whole, const Dim& start, const Dim& step, ir::Block& block) {
  const int64_t multiple = std::gcd(whole.begin_multiple, KnownFactor(step));
  if (step.is_constant() && whole.IsMultipleOf(step.constant()))
    return {start, start + step, step, multiple, multiple};
  return {start, Name("stop", ir::Min(start + step, whole.end), block), step, multiple,
          std::gcd(multiple, whole.end_multiple)};
}

std::pair<Range, Range> Locals::Split(const Range& whole, const Dim& position, ir::Block& block) {
  const Dim middle = Name("split", ir::Min(ir::Max(position, whole.begin), whole.end), block);
  const int64_t multiple =
      middle.is_constant()
          ? middle.constant()
          : std::gcd(KnownFactor(position), std::gcd(whole.begin_multiple, whole.end_multiple));
  return {{whole.begin, middle, whole.longest, whole.begin_multiple, multiple},
          {middle, whole.end, whole.longest, multiple, whole.end_multiple}};
}

}  // namespace cinn::backend::cpu
