#include "cinn/kernel/views.h"

#include <algorithm>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {
namespace {

using graph::ops::Placement;

/// Nothing unless each axis of `shape` moves one coordinate of `position` evenly.
std::optional<Placement> AsPlacement(const Shape& shape, ir::Index position) {
  Placement placement{
      .shape = shape, .axes = graph::Ints(shape.size()), .steps = Shape(shape.size(), 1)};
  int number = 0;
  for (size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    const Expr axis = ir::MakeAxis(number++, shape[a]);
    const auto moved =
        std::ranges::find_if(position, [&](const Dim& at) { return Has(at.axes(), axis); });
    const std::optional<Dim> step = moved == position.end() ? std::nullopt : StrideOf(*moved, axis);
    if (!step) return {};
    *moved = *moved - *step * Dim::Of(axis);
    placement.axes[a] = moved - position.begin();
    placement.steps[a] = *step;
  }
  if (std::ranges::any_of(position, [](const Dim& start) { return start.axes() != 0; })) return {};
  placement.starts = std::move(position);
  return placement;
}

std::optional<Steps> AsSteps(const Shape& shape, ir::Index position, bool is_flat) {
  std::vector<Shape> steps(shape.size(), Shape(position.size()));
  int number = 0;
  for (size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    const Expr axis = ir::MakeAxis(number++, shape[a]);
    for (size_t d = 0; d < position.size(); ++d) {
      const std::optional<Dim> step = StrideOf(position[d], axis);
      if (!step) return {};
      position[d] = position[d] - *step * Dim::Of(axis);
      steps[a][d] = *step;
    }
  }
  if (std::ranges::any_of(position, [](const Dim& start) { return start.axes() != 0; })) return {};
  return Steps{is_flat, std::move(position), std::move(steps)};
}

/// The position in `base` of each element of `view`, as a formula over the axes of `view`.
std::optional<ir::Index> PositionOfView(const graph::ProgramBuilder& builder,
                                        const graph::Variable& view, const graph::Variable& base) {
  std::vector<graph::Instruction> ops;
  for (graph::Variable value = view; value.id() != base.id(); value = ops.back()->inputs[0]) {
    const graph::Instruction& op = ops.emplace_back(builder.ProducerOf(value));
    if (op == nullptr || !op->def->is_view || op->inputs.size() != 1) return {};
  }
  if (ElementCount(view.shape()) == 0 || ElementCount(base.shape()) == 0) return {};
  std::ranges::reverse(ops);
  std::vector<Reading> readings;
  try {
    readings = ReadingsOf(ops, {view});
  } catch (const TooComplex&) {
    return {};
  }
  if (readings.size() != 1) return {};
  return std::move(readings[0].index);
}

}  // namespace

std::optional<Placement> PlacementOfView(const graph::ProgramBuilder& builder,
                                         const graph::Variable& view, const graph::Variable& base) {
  const std::optional<ir::Index> position = PositionOfView(builder, view, base);
  if (!position) return {};
  std::optional<Placement> placement = AsPlacement(view.shape(), *position);
  if (placement) return placement;
  placement = AsPlacement(view.shape(), {Flatten(*position, base.shape())});
  if (placement) placement->seen_as = {ElementCount(base.shape())};
  return placement;
}

std::optional<Steps> StepsOfView(const graph::ProgramBuilder& builder, const graph::Variable& view,
                                 const graph::Variable& base) {
  const std::optional<ir::Index> position = PositionOfView(builder, view, base);
  if (!position) return {};
  if (auto steps = AsSteps(view.shape(), *position, /*is_flat=*/false)) return steps;
  return AsSteps(view.shape(), {Flatten(*position, base.shape())}, /*is_flat=*/true);
}

}  // namespace cinn::kernel
