#include "cinn/pass/gradients/trail.h"

#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/growing.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph;

/// Saving a smaller array whole takes a few vector stores.
constexpr double kFewestElements = 64;
constexpr double kMostShare = 0.5;

double Written(const Operation& write) {
  const bool is_slice = write.op_type() == "slice_assign";
  return Estimate(
      ElementCount(is_slice ? ops::PlacementOfSlice(write).shape : write.inputs[1].shape()));
}

/// The operand that a result of a loop or a branch starts as. It adds what it finds to `trail`.
std::optional<size_t> ThroughRegions(const Operation& op, size_t result, Trail& trail) {
  std::optional<size_t> operand;
  for (const Program& region : op.regions) {
    const auto inner = ops::IsLoop(op) ? CarriedTrail(op, result) : TrailOf(region, result);
    if (!inner || operand.value_or(inner->input) != inner->input) return {};
    operand = inner->input;
    trail.grows |= inner->grows;
    trail.written += inner->written;
  }
  return operand.value_or(0) + (ops::IsBranch(op) ? 1 : 0);
}

}  // namespace

bool Trail::RepaysUndoing(const Variable& array) const {
  const double size = EstimatedSize(array);
  return !grows && size > kFewestElements && written < kMostShare * size;
}

std::optional<Trail> TrailOf(const Program& region, size_t output) {
  Trail trail{};
  Variable value = region.outputs()[output];
  for (size_t position = region.size(); position-- > 0;) {
    const Operation& op = *region[position];
    const size_t result =
        std::ranges::find(op.outputs, value.id(), &Variable::id) - op.outputs.begin();
    if (result == op.outputs.size()) continue;
    std::optional<size_t> operand = 0;
    if (ops::IsLoop(op) || ops::IsBranch(op)) {
      operand = ThroughRegions(op, result, trail);
    } else if (IsWrite(op)) {
      trail.written += Written(op);
    } else if (ops::Grows(op)) {
      trail.grows = true;
    } else if (op.op_type() != "identity") {
      return {};
    }
    if (!operand) return {};
    trail.steps.emplace(position, Overwrite{*operand, result});
    value = op.inputs[*operand];
  }
  const Variables& inputs = region.GetInputs();
  trail.input = std::ranges::find(inputs, value.id(), &Variable::id) - inputs.begin();
  return trail;
}

std::optional<Trail> CarriedTrail(const Operation& loop, size_t carried) {
  std::optional<Trail> trail = TrailOf(loop.regions[0], carried);
  return trail && trail->input == carried ? trail : std::nullopt;
}

bool IsScatter(const Operation& op) { return op.op_type().starts_with("scatter"); }

bool IsWrite(const Operation& op) {
  return IsScatter(op) || IsOneOf(op, {"update", "slice_assign"});
}

}  // namespace cinn::pass
