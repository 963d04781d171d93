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
};

std::optional<Walk> WalkOf(Dim position, const Dim& extent, const Guards& guards) {
  const bool is_from_end = ProvablyAtMost(position, -1);
  if (is_from_end) position += extent;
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
  // A view checks all its positions as the call starts, and counts none from the end.
  const bool can_check = guards.conditions.empty();
  if (!ProvablyNonNegative(position)) {
    if (FollowsFrom(position, guards.facts)) {
      walk.before = Max(-walk.start - down, 0);
    } else if (!is_from_end || !can_check) {
      return {};
    }
  }
  if (const Dim room = extent - 1 - position; !ProvablyNonNegative(room)) {
    if (FollowsFrom(room, guards.facts)) {
      walk.after = Max(walk.start + up + 1 - extent, 0);
    } else if (!can_check) {
      return {};
    }
  }
  return walk;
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

  /// The gathered dimensions stay whole. Several of them come first, and one keeps its place.
  Field View() {
    Shape before(walks_.size());
    Shape after(walks_.size());
    for (size_t d = 0; d < walks_.size(); ++d) {
      if (walks_[d]) before[d] = walks_[d]->before;
      after[d] = walks_[d] ? walks_[d]->after : NeedsSpare(d) ? 1 - Min(x_.shape()[d], 1) : 0;
    }
    const Shape zeros(walks_.size());
    has_filler_ = before != zeros || after != zeros;
    const Variable padded = has_filler_ ? b_.Pad(x_, before, after) : x_;

    graph::ops::Placement placement{.starts = before};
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
        placement.starts[d] += walk->start;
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
