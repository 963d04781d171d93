#include "cinn/kernel/chain.h"

#include <algorithm>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/contraction.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

/// Each block reads the products' other operands again, which so many rows pay for.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kFewestRows = 32;
constexpr int64_t kFewestBlocks = 8;  // Blocks are all that threads can share out.

int PositionOf(const Buffer& buffer, const std::vector<Buffer>& buffers) {
  const auto id = [](const Buffer& other) { return other.variable.id(); };
  return static_cast<int>(std::ranges::find(buffers, id(buffer), id) - buffers.begin());
}

Expr LoadAt(const Expr& load, int buffer, const Dim& offset) {
  return Load(load.type(), buffer, offset.expr(), load.operand(1));
}

/// The axes of which `position` is the row-major offset, outermost first. None if it is no such.
std::vector<Expr> DigitsOf(const Dim& position) {
  std::vector<Expr> digits;
  Dim rest = position;
  for (Dim stride = 1; rest != 0; stride *= ExtentOf(digits[0])) {
    const std::vector<Expr> axes = OuterAxesOf(rest);
    const auto next =
        std::ranges::find(axes, stride, [&](const Expr& axis) { return StrideOf(rest, axis); });
    if (next == axes.end()) return {};
    digits.insert(digits.begin(), *next);
    rest += -stride * Dim::Of(*next);
  }
  return digits;
}

class ChainBuilder {
 public:
  explicit ChainBuilder(std::span<const Kernel> links) : links_(links) {
    for (const Kernel& link : links) {
      for (const Buffer& buffer : link.buffers) {
        if (buffer.is_output && &link != &links.back()) passed_.push_back(buffer);
        if (!IsPassed(buffer) && PositionOf(buffer, whole_.buffers) == std::ssize(whole_.buffers))
          whole_.buffers.push_back(buffer);
      }
    }
  }

  std::optional<Kernel> Run() && {
    if (!FindRows()) return {};
    // Blocks are of one length, so the last of a matrix may repeat a few rows of the one before.
    const int64_t block_rows = kBlockRows / bundle_;
    const Dim per_matrix = ir::Max(CeilDiv(height_, block_rows), 1);
    length_ = AsFactor(CeilDiv(height_, per_matrix));
    chain_.blocks = matrices_ * AsFactor(CeilDiv(height_, block_rows));
    if (AtWorst(height_ * bundle_) < kFewestRows || AtWorst(chain_.blocks) < kFewestBlocks)
      return {};
    const Dim block = Dim::Of(BlockNumber());
    chain_.places.push_back({{}, length_.expr()});
    first_row_ = Name(FloorDiv(block, per_matrix) * height_ +
                      ir::Min(Mod(block, per_matrix) * length_, height_ - length_));

    for (const Buffer& buffer : passed_) {
      const std::optional<Dim> width =
          ExactQuotient(ElementCount(buffer.variable.shape()), rows_ * bundle_);
      if (!width || *width == 0) return {};
      chain_.passed.push_back({buffer.variable.type(), {length_ * bundle_, *width}});
    }
    for (const Kernel& link : links_) {
      if (!AddLink(link)) return {};
    }
    whole_.chain = std::move(chain_);
    return std::move(whole_);
  }

 private:
  bool IsPassed(const Buffer& buffer) const {
    return PositionOf(buffer, passed_) < std::ssize(passed_);
  }

  /// The rows are those of the operand that is passed to the last product.
  bool FindRows() {
    const Kernel& link = links_.back();
    const std::optional<Contraction> first = FindPlainContraction(links_.front());
    std::optional<Contraction> last = FindPlainContraction(link);
    if (!first || !last) return false;
    const auto is_passed = [&](const Expr& operand) {
      const Expr load = LoadUnder(operand);
      return load.defined() && IsPassed(link.buffers[load.payload()]);
    };
    if (!is_passed(last->lhs)) last = last->Swapped();
    if (!is_passed(last->lhs)) return false;

    // The chain must be widest in the middle, and narrow enough at its ends to read them again.
    const Axes axes(ir::PostOrder(link.Roots()));
    const Dim width = axes.Volume(last->depth);
    const double ends =
        std::max(AtWorst(Axes(ir::PostOrder(links_.front().Roots())).Volume(first->depth)),
                 AtWorst(axes.Volume(last->columns)));
    if (width == 0 || ends > std::min<double>(AtWorst(width), kBlockRows)) return false;

    std::vector<Expr> digits = DigitsOf(FloorDiv(Dim::Of(LoadUnder(last->lhs).operand(0)), width));
    if (digits.empty() || (digits.back().axes() & last->rows) == 0) return false;
    const Dim innermost = ExtentOf(digits.back());
    if (digits.size() > 1 && AtWorst(innermost) < kFewestRows && innermost != 0 &&
        (digits.end()[-2].axes() & last->rows) != 0) {
      bundle_ = innermost.constant();
      digits.pop_back();
    }
    height_ = ExtentOf(digits.back());
    for (const Expr& digit : std::span(digits).first(digits.size() - 1))
      matrices_ *= ExtentOf(digit);
    rows_ = matrices_ * height_;
    return rows_ != 0;
  }

  const Dim& WidthOf(const Buffer& buffer) const {
    return chain_.passed[PositionOf(buffer, passed_)].shape[1];
  }

  /// The axes that count the rows in `link`. None if it mixes rows, or has work outside them.
  std::vector<Expr> RowAxes(const Kernel& link) const {
    std::vector<Dim> rows;
    const auto touch = [&](int64_t buffer, const Expr& offset) {
      if (IsPassed(link.buffers[buffer]))
        rows.push_back(FloorDiv(Dim::Of(offset), WidthOf(link.buffers[buffer])));
    };
    AxisSet mixed = 0;
    for (const Expr& node : ir::PostOrder(link.Roots())) {
      if (node.is(IrNodeTy::Load)) touch(node.payload(), node.operand(0));
      if (node.is(IrNodeTy::Reduce)) mixed |= BoundAxes(node);
    }
    for (const Output& output : link.outputs) {
      touch(output.buffer, output.offset);
      mixed |= ~output.offset.axes();
    }
    if (rows.empty() || std::ranges::count(rows, rows[0]) != std::ssize(rows) ||
        (rows[0].axes() & mixed) != 0)
      return {};
    return DigitsOf(rows[0]);
  }

  bool AddLink(const Kernel& link) {
    std::vector<Expr> axes = RowAxes(link);
    // A link has either an axis of its own within a bundle, or one that runs through all of them.
    const bool counts_bundles = axes.size() > 1 && ExtentOf(axes.back()) == bundle_;
    if (counts_bundles) axes.pop_back();
    const int64_t steps = counts_bundles ? 1 : bundle_;  // Of its last axis, for each bundle.
    Shape extents;
    std::ranges::transform(axes, std::back_inserter(extents), ir::ExtentOf);
    if (axes.empty() || ElementCount(extents) != rows_ * steps ||
        !ExactQuotient(extents.back(), height_ * steps))
      return false;

    ir::Index start = Unflatten(first_row_ * steps, extents);
    ir::ExprMap positions;
    for (size_t i = 0; i < axes.size(); ++i) {
      start[i] = Name(start[i]);
      positions[axes[i]] = start[i].expr();
    }
    const Expr row = ir::MakeAxis(static_cast<int>(axes.back().payload()), length_ * steps);
    positions[axes.back()] = (start.back() + Dim::Of(row)).expr();

    const auto relocate = [&](int64_t number, const Expr& offset) -> std::pair<int, Dim> {
      const Buffer& buffer = link.buffers[number];
      if (!IsPassed(buffer)) return {PositionOf(buffer, whole_.buffers), Dim::Of(offset)};
      return {std::ssize(whole_.buffers) + PositionOf(buffer, passed_),
              Dim::Of(offset) - Flatten(start, extents) * WidthOf(buffer) * (bundle_ / steps)};
    };
    std::vector<Expr> roots = link.Roots();
    Rewrite(roots, positions, [&](const Expr& node) {
      if (!node.is(IrNodeTy::Load)) return node;
      const auto [buffer, offset] = relocate(node.payload(), node.operand(0));
      return LoadAt(node, buffer, offset);
    });
    std::vector<Output>& outputs = chain_.links.emplace_back();
    for (size_t i = 0; i < link.outputs.size(); ++i) {
      const auto [buffer, offset] = relocate(link.outputs[i].buffer, roots[2 * i]);
      outputs.push_back({buffer, offset.expr(), roots[2 * i + 1]});
    }
    return true;
  }

  Dim Name(const Dim& value) {
    const Expr var = ir::Var(Str("place", chain_.places.size()), Int(64), 1);
    chain_.places.push_back({var, value.expr()});
    return Dim::Of(var);
  }

  std::span<const Kernel> links_;
  std::vector<Buffer> passed_;
  Kernel whole_;
  Chain chain_;
  Dim matrices_ = 1;
  // A short last axis of the rows stays whole in a block, as do the query heads that share their
  // keys. The members below count such bundles as one row.
  int64_t bundle_ = 1;
  Dim rows_;    // Of all the matrices.
  Dim height_;  // Of one.
  Dim length_;  // Of a block.
  Dim first_row_;
};

}  // namespace

Expr BlockNumber() { return ir::Var("block", Int(64), 1); }

std::optional<Kernel> Chained(std::span<const Kernel> links) { return ChainBuilder(links).Run(); }

}  // namespace cinn::kernel
