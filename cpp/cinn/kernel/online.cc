#include "cinn/kernel/online.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::kernel {
namespace {

using ir::Builtin;
using ir::IrNodeTy;

constexpr int kMostRepeatedWork = 30;  // A costlier value is better kept in a temporary.
constexpr int64_t kFewestTerms = 64;   // Of a block's sum, to repay its correction.

double LowestFinite(Type type) {
  return type == Float(32) ? std::numeric_limits<float>::lowest()
                           : std::numeric_limits<double>::lowest();
}

/// Whether `value` comes cheaply from plain loads, so that blocks may compute it for themselves.
bool IsCheapToRepeat(const Expr& value) {
  int work = 0;
  for (const Expr& node : ir::PostOrder(value)) {
    if (node.is(IrNodeTy::Reduce) || node.is(IrNodeTy::IndexDiv) || node.is(IrNodeTy::IndexMod) ||
        node.is(IrNodeTy::IndexNegative))
      return false;
    work += WorkOf(node);
  }
  return work <= kMostRepeatedWork;
}

/// What `x` is made from by conversions and constant factors, as a mean is from a sum.
Expr BeforeScaling(Expr x) {
  while (x.is(IrNodeTy::Cast) || IsCall(x, Builtin::kConvert) ||
         ((x.is(IrNodeTy::Mul) || x.is(IrNodeTy::Div)) && x.operand(1).is_constant()))
    x = x.operand(0);
  return x;
}

/// Whether it is a sum of exp(value - center), or of (value - center)^2.
bool IsCenteredSum(const Expr& sum) {
  if (!sum.is(IrNodeTy::Reduce) || CombinerOf(sum) != IrNodeTy::Add || !sum.type().is_float())
    return false;
  const Expr& term = sum.operand(0);
  const bool is_exp = IsCall(term, Builtin::kFallingExp);
  const bool is_square = term.is(IrNodeTy::Mul) && term.operand(0) == term.operand(1);
  if (!(is_exp || is_square) || !term.operand(0).is(IrNodeTy::Sub)) return false;
  const Expr& value = term.operand(0).operand(0);
  const Expr source = BeforeScaling(term.operand(0).operand(1));
  return source.is(IrNodeTy::Reduce) && source.operand(0) == value &&
         BoundAxes(source) == BoundAxes(sum) &&
         CombinerOf(source) == (is_exp ? IrNodeTy::Max : IrNodeTy::Add) && IsCheapToRepeat(value);
}

/// The reduced axes of a sum as whole blocks, and a rest that is less than one.
class Blocks {
 public:
  /// `nest` has all the sum's axes, outermost first.
  static std::optional<Blocks> Of(const std::vector<Expr>& nest, AxisSet reduced, AxisSet taken,
                                  int64_t volume) {
    std::vector<Expr> outer;
    std::ranges::copy_if(nest, std::back_inserter(outer),
                         [&](const Expr& axis) { return Has(reduced, axis); });
    std::vector<Expr> inner;
    int64_t terms = 1;
    for (size_t i = nest.size(); i-- > 0 && !outer.empty();) {
      if (!ExtentOf(nest[i]).is_constant()) return {};
      const int64_t extent = std::max<int64_t>(ExtentOf(nest[i]).constant(), 1);
      if (nest[i] == outer.back()) {
        outer.pop_back();
        const auto length =
            static_cast<int64_t>(std::bit_floor<uint64_t>(std::max(volume, kFewestTerms / terms)));
        if (length > 4 * volume) return {};  // Its rows are too wide for the cache.
        if (extent >= 2 * length)
          return Blocks(outer, nest[i], length, inner, terms * length, taken);
        inner.push_back(nest[i]);
        terms *= extent;
      }
      volume = std::max<int64_t>(volume / extent, 1);
    }
    return {};
  }

  /// The same reduction, by way of a result for each block.
  Expr Plain(const Expr& reduction) const {
    const IrNodeTy combiner = CombinerOf(reduction);
    return Total(reduction, Reduce(combiner, At(reduction.operand(0), in_block_), within_));
  }

  Expr Centered(const Expr& sum) const {
    const Expr& term = sum.operand(0);
    const Expr value = At(term.operand(0).operand(0), in_block_);
    const Expr& center = term.operand(0).operand(1);
    return Total(sum,
                 term.is(IrNodeTy::Mul) ? Squares(value, center) : Exponentials(value, center));
  }

 private:
  Blocks(const std::vector<Expr>& outer, Expr cut, int64_t length, const std::vector<Expr>& inner,
         int64_t terms, AxisSet taken)
      : cut_(std::move(cut)),
        terms_(static_cast<double>(terms)),
        across_(outer),
        within_(inner),
        rest_(outer) {
    const auto new_axis = [&](int64_t extent, std::vector<Expr>& axes) {
      if (extent == 1) return Dim(0);
      return Dim::Of(axes.emplace_back(ir::MakeAxis(TakeAxisNumber(taken), extent)));
    };
    const int64_t extent = ExtentOf(cut_).constant();
    in_block_ = new_axis(extent / length, across_) * length;
    in_block_ += new_axis(length, within_);
    rest_.insert(rest_.end(), inner.begin(), inner.end());
    if (extent % length != 0)
      in_rest_ = new_axis(extent % length, rest_) + extent / length * length;
  }

  /// `value` at a position of the axis that is cut. Reductions within it keep their own.
  Expr At(Expr value, const Dim& position) const {
    ir::ExprMap replacements = {{cut_, position.expr()}};
    for (const Expr& node : ir::PostOrder(value)) {
      if (node.is(IrNodeTy::Reduce)) replacements.emplace(node, node);
    }
    Rewrite(value, replacements);
    return value;
  }

  Expr Total(const Expr& reduction, const Expr& of_block) const {
    const IrNodeTy combiner = CombinerOf(reduction);
    Expr blocks = Reduce(combiner, of_block, across_);
    if (!in_rest_) return blocks;
    return Binary(combiner, blocks, Reduce(combiner, At(reduction.operand(0), *in_rest_), rest_));
  }

  Expr Sum(const Expr& term) const { return Reduce(IrNodeTy::Add, term, within_); }

  /// The terms are scaled so that it cannot overflow, and by a power of two so that none is
  /// rounded.
  Expr Mean(const Expr& term) const {
    const double scale = 1 / static_cast<double>(std::bit_ceil(static_cast<uint64_t>(terms_)));
    return Sum(term * scale) / (terms_ * scale);
  }

  Expr Exponentials(const Expr& value, const Expr& center) const {
    const Expr largest = Reduce(IrNodeTy::Max, value, within_);
    // A block may be masked out wholly, and the difference of two infinities is NaN.
    const Expr shift = Maximum(largest, LowestFinite(value.type()));
    return Sum(Call(Builtin::kFallingExp, {value - shift})) *
           Call(Builtin::kFallingExp, {largest - center});
  }

  /// The identity holds about any point, so the rounding of the block's mean does no harm.
  Expr Squares(const Expr& value, const Expr& center) const {
    const Expr mean = Mean(value);
    const Expr deviation = value - mean;
    const Expr gap = mean - center;
    const Expr correction = terms_ * gap * (2 * Mean(deviation) + gap);
    // Neither rounding nor overflow may take a sum of squares below zero, or make it NaN.
    return Maximum(Sum(deviation * deviation) + Maximum(correction, LowestFinite(value.type())), 0);
  }

  Expr cut_;
  double terms_;  // Of a block.
  std::vector<Expr> across_;
  std::vector<Expr> within_;
  std::vector<Expr> rest_;
  Dim in_block_;  // Positions along the axis that is cut.
  std::optional<Dim> in_rest_;
};

}  // namespace

std::optional<Kernel> WithOnlineSums(Kernel kernel, const AxisOrder& order, int64_t block_volume) {
  std::vector<Expr> roots = kernel.Roots();
  const std::vector<Expr> nodes = ir::PostOrder(roots);
  const auto first = std::ranges::find_if(nodes, IsCenteredSum);
  const AxisSet taken = Axes(nodes).all();
  if (first == nodes.end() || std::popcount(taken) > ir::kMaxAxes - 3) return {};
  const AxisSet reduced = BoundAxes(*first);
  const AxisSet all = first->operand(0).axes();
  const std::optional<Blocks> blocks = Blocks::Of(order.Of(all), reduced, taken, block_volume);
  if (!blocks) return {};

  Revise(roots, [&](const Expr& node, const Expr& rebuilt) {
    if (!node.is(IrNodeTy::Reduce) || BoundAxes(node) != reduced || node.operand(0).axes() != all)
      return rebuilt;
    if (IsCenteredSum(node)) return blocks->Centered(rebuilt);
    return IsCheapToRepeat(node.operand(0)) ? blocks->Plain(rebuilt) : rebuilt;
  });
  kernel.SetRoots(roots);
  return kernel;
}

}  // namespace cinn::kernel
