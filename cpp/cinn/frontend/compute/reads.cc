#include "cinn/frontend/compute/reads.h"

#include <algorithm>
#include <map>

#include "cinn/frontend/compute/formulas.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/bounds.h"

namespace cinn::compute {
namespace {

using namespace graph::attr;
using graph::Variable;
using ir::Expr;

/// How a view moves along one dimension of the tensor.
struct Walk {
  Dim start;
  AxisList axes;
  Shape steps;
  Dim before;  // The padding that keeps it in range.
  Dim after;
  std::string mode = "constant";
};

/// Its padding covers all positions that lie outside [0, extent).
std::optional<Walk> LinearWalk(const Dim& position, const Dim& extent) {
  Walk walk{.start = position, .axes = OuterAxesOf(position)};
  std::ranges::sort(walk.axes, {}, &Expr::payload);
  Dim down;
  Dim up;
  for (const Expr& axis : walk.axes) {
    const std::optional<Dim> step = StrideOf(position, axis);
    if (!step) return {};
    walk.steps.push_back(*step);
    walk.start = walk.start - *step * Dim::Of(axis);
    down += Min(*step, 0) * (ExtentOf(axis) - 1);
    up += Max(*step, 0) * (ExtentOf(axis) - 1);
  }
  if (walk.start.axes() != 0) return {};
  if (!ProvablyNonNegative(position)) walk.before = Max(-walk.start - down, 0);
  if (!ProvablyAtMost(position + 1, extent)) walk.after = Max(walk.start + up + 1 - extent, 0);
  return walk;
}

/// The linear position that `position` wraps around or clamps, with the mode of `pad` for that.
std::optional<std::pair<Dim, std::string>> Unfolded(const Dim& position, const Dim& extent) {
  using enum ir::IrNodeTy;
  Expr inner = position.expr();
  if (inner.is(IndexMod) && Dim::Of(inner.operand(1)) == extent) {
    // The normal form of (i - 1) % 8 is that of (i + 7) % 8, which would take more padding.
    const Dim linear = Dim::Of(inner.operand(0));
    const bool is_late = extent.is_constant() && 2 * linear.constant() > extent.constant();
    return std::pair(is_late ? linear - extent : linear, "wrap");
  }
  while (inner.is(IndexMin) || inner.is(IndexMax))
    inner = inner.operand(inner.operand(0).axes() != 0 ? 0 : 1);
  const Dim linear = Dim::Of(inner);
  if (linear == position) {
    // A negative position counts from the end.
    const bool wraps = !ProvablyNonNegative(linear) && ProvablyAtMost(linear + 1, extent) &&
                       ProvablyAtMost(0, linear + ir::Max(extent, 1));
    return wraps ? std::optional(std::pair<Dim, std::string>(linear, "wrap")) : std::nullopt;
  }
  if (position == ir::Min(ir::Max(linear, 0), extent - 1) ||
      position == ir::Max(ir::Min(linear, extent - 1), 0))
    return std::pair(linear, "edge");
  return {};
}

/// A walk over a tensor that is padded with its own elements, as for a periodic stencil.
std::optional<Walk> FoldedWalk(const Dim& position, const Dim& extent) {
  const auto unfolded = Unfolded(position, extent);
  std::optional<Walk> walk = unfolded ? LinearWalk(unfolded->first, extent) : std::nullopt;
  // The gradient has a tensor of the padded size, so long padding is left to a gather.
  constexpr int64_t kShortPadding = 16;
  if (!walk || walk->axes.empty() ||
      !ProvablyAtMost(walk->before + walk->after, extent + kShortPadding))
    return {};
  walk->mode = unfolded->second;
  // An empty axis has nothing to pad with.
  walk->before *= Min(extent, 1);
  walk->after *= Min(extent, 1);
  return walk;
}

std::optional<Walk> WalkOf(Dim position, const Dim& extent, const Guards& guards) {
  const bool is_from_end = ProvablyAtMost(position, -1);
  if (is_from_end) position += extent;
  // A view checks all its positions as the call starts, and counts none from the end.
  const bool can_check = guards.conditions.empty();
  if (std::optional<Walk> walk = LinearWalk(position, extent)) {
    const auto holds = [&](const Dim& room) {
      return ProvablyNonNegative(room) || FollowsFrom(room, guards.facts);
    };
    const bool starts_within = holds(position);
    const bool ends_within = holds(extent - 1 - position);
    if (!starts_within) walk->before = 0;
    if (!ends_within) walk->after = 0;
    if ((starts_within && ends_within) || (can_check && (starts_within || is_from_end)))
      return walk;
  }
  const bool has_elements = ProvablyAtMost(1, extent) || FollowsFrom(extent - 1, guards.facts);
  return is_from_end || !(can_check || has_elements) ? std::nullopt : FoldedWalk(position, extent);
}

class Reading {
 public:
  Reading(graph::Builder& b, Variable x, const std::vector<Coordinate>& coordinates,
          const Guards& guards)
      : b_(b), x_(std::move(x)), coordinates_(coordinates), guards_(guards) {
    for (const Coordinate& coordinate : coordinates) {
      const Dim& extent = x_.shape()[walks_.size()];
      walks_.push_back(coordinate.formula ? WalkOf(*coordinate.formula, extent, guards)
                                          : std::nullopt);
    }
    ChooseGathered();
  }

  Field Append() {
    const Field view = View();
    Field read = gathered_.empty() ? view : Gather(view);
    read.is_differentiable = x_.type().is_float();
    read.has_filler = has_filler_ && !guards_.conditions.empty();
    return read;
  }

 private:
  /// An axis of a view moves along one dimension, so those that share an axis are gathered too.
  void ChooseGathered() {
    const auto shares_an_axis = [&](size_t d) {
      ir::AxisSet others = 0;
      for (const auto& [dimension, values] : gathered_) others |= SetOf(values.axes);
      for (size_t other = 0; other < walks_.size(); ++other)
        others |= other != d && walks_[other] ? SetOf(walks_[other]->axes) : 0;
      return (others & SetOf(walks_[d]->axes)) != 0;
    };
    for (size_t count = -1; std::exchange(count, gathered_.size()) != gathered_.size();) {
      for (size_t d = 0; d < walks_.size(); ++d) {
        if (gathered_.contains(d) || (walks_[d] && !shares_an_axis(d))) continue;
        walks_[d].reset();
        gathered_.emplace(d, coordinates_[d].values());
      }
    }
    for (const auto& [d, values] : gathered_) positions_.push_back(values);
  }

  /// Whether dimension `d` may be empty while there are positions, none of which may be wanted.
  bool NeedsSpare(size_t d) const {
    Shape facts = {0};
    for (const Expr& axis : JointAxes(positions_)) facts.push_back(ExtentOf(axis) - 1);
    return !guards_.conditions.empty() && !FollowsFrom(x_.shape()[d] - 1, facts);
  }

  /// The tensor with the padding of this mode.
  Variable Padded(const Variable& x, const std::string& mode) {
    const Shape zeros(walks_.size());
    Shape before = zeros;
    Shape after = zeros;
    for (size_t d = 0; d < walks_.size(); ++d) {
      if (const std::optional<Walk>& walk = walks_[d]; walk && walk->mode == mode) {
        before[d] = walk->before;
        after[d] = walk->after;
      } else if (!walk && mode == "constant" && NeedsSpare(d)) {
        after[d] = 1 - Min(x.shape()[d], 1);
      }
    }
    if (before == zeros && after == zeros) return x;
    has_filler_ |= mode == "constant";
    return b_.Pad(x, before, after, 0, mode);
  }

  /// The gathered dimensions stay whole. Several of them come first, and one keeps its place.
  Field View() {
    const Variable padded = Padded(Padded(Padded(x_, "wrap"), "edge"), "constant");
    const Shape zeros(walks_.size());
    graph::ops::Placement placement{.starts = zeros};
    const auto add = [&](size_t d, const Dim& length, const Dim& step) {
      placement.shape.push_back(length);
      placement.axes.push_back(static_cast<int64_t>(d));
      placement.steps.push_back(step);
    };
    AxisList axes;
    if (gathered_.size() > 1) {
      for (const auto& [d, values] : gathered_) add(d, padded.shape()[d], 1);
    }
    for (size_t d = 0; d < walks_.size(); ++d) {
      if (const std::optional<Walk>& walk = walks_[d]) {
        placement.starts[d] = walk->before + walk->start;
        for (size_t a = 0; a < walk->axes.size(); ++a) {
          add(d, ExtentOf(walk->axes[a]), walk->steps[a]);
          axes.push_back(walk->axes[a]);
        }
      } else if (gathered_.size() == 1) {
        gathered_place_ = std::ssize(axes);
        add(d, padded.shape()[d], 1);
      }
    }
    if (placement.shape == padded.shape() && placement.starts == zeros &&
        placement.axes == graph::ops::AxisRange(0, x_.rank()) &&
        placement.steps == Shape(walks_.size(), 1))
      return {padded, axes};
    graph::Attributes attributes = placement.attributes();
    attributes.push_back(kShape(placement.shape));
    return {b_.Op("strided_view", {padded}, std::move(attributes)), axes};
  }

  /// The positions along dimension `d` as int64, and in range wherever they are not wanted.
  Field SafePositions(size_t d, Field values) {
    const auto number = [&](int64_t value) { return Constant(b_, value, Int(64)); };
    if (const Type type = values.tensor.type(); type == UInt(64)) {
      // One that is too large must not wrap around, and count from the end.
      values = Elementwise(b_, "min", {values, Constant(b_, Scalar::Highest(Int(64)), type)});
    }
    values.tensor = graph::ops::CastTo(b_, values.tensor, Int(64));
    const std::optional<Dim>& formula = coordinates_[d].formula;
    if (guards_.conditions.empty() || (formula && ProvablyWithin(*formula, x_.shape()[d])))
      return values;
    if (NeedsSpare(d)) {
      // A read that is wanted must not find the spare element.
      const Field is_empty = Elementwise(b_, "equal", {{b_.ValueOf(x_.shape()[d])}, number(0)});
      values = Elementwise(b_, "select", {is_empty, number(1), values});
    }
    has_filler_ = true;
    const std::optional<Field> wanted = guards_.Wanted(b_, values.axes, /*is_exact=*/true);
    return wanted ? Elementwise(b_, "select", {*wanted, values, number(0)}) : values;
  }

  Field Gather(Field view) {
    const AxisList axes = JointAxes(positions_);
    graph::Variables columns;
    for (const auto& [d, values] : gathered_)
      columns.push_back(Stretched(b_, SafePositions(d, values), axes));
    view.axes.insert(view.axes.begin() + gathered_place_, axes.begin(), axes.end());
    if (columns.size() == 1)
      return {b_.Op("take", {view.tensor, columns[0]}, {kAxis(gathered_place_)}), view.axes};
    for (Variable& column : columns) column = b_.Op("expand_dims", {column}, {kAxes({-1})});
    return {b_.Op("gather_nd", {view.tensor, b_.Concat(columns, -1)}), view.axes};
  }

  graph::Builder& b_;
  const Variable x_;
  const std::vector<Coordinate>& coordinates_;
  const Guards& guards_;
  std::vector<std::optional<Walk>> walks_;  // Nothing for a dimension that is gathered.
  std::map<size_t, Field> gathered_;
  std::vector<Field> positions_;  // The same fields, as a list.
  int64_t gathered_place_ = 0;    // Among the view's dimensions.
  bool has_filler_ = false;
};

}  // namespace

Field Read(graph::Builder& b, const Variable& x, const std::vector<Coordinate>& coordinates,
           const Guards& guards) {
  Reading reading(b, x, coordinates, guards);
  return Blaming(Str("a read of ", Quote(x.id())), [&] { return reading.Append(); });
}

}  // namespace cinn::compute
