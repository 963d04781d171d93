#include "cinn/kernel/align.h"

#include <algorithm>
#include <map>

#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {
namespace {

using ir::ExprMap;
using ir::IrNodeTy;

constexpr int kMaxSplitRounds = 8;

/// One step of `axis` moves an index by `stride`, forward or backward.
struct Step {
  Expr axis;
  Dim stride;
  bool operator==(const Step&) const = default;
};

std::vector<Step> StepsOf(const Expr& index) {
  const Dim dim = Dim::Of(index);
  std::vector<Step> steps;
  for (const Expr& axis : OuterAxesOf(dim)) {
    if (const std::optional<Dim> stride = StrideOf(dim, axis))
      steps.push_back({axis, Forward(*stride)});
  }
  return steps;
}

/// A kernel's nodes, and the ways in which its loads walk each buffer.
struct Survey {
  explicit Survey(const Kernel& kernel) : nodes(ir::PostOrder(kernel.Roots())), axes(nodes) {
    for (const Expr& node : nodes) {
      if (!node.is(IrNodeTy::Load)) continue;
      std::vector<Step>& steps = steps_by_buffer[node.payload()];
      for (const Step& step : StepsOf(node.operand(0))) {
        if (std::ranges::count(steps, step) == 0) steps.push_back(step);
      }
    }
  }

  std::vector<Expr> nodes;
  Axes axes;
  std::map<int64_t, std::vector<Step>> steps_by_buffer;
};

bool Substitute(Kernel& kernel, const ExprMap& replacements) {
  if (replacements.empty()) return false;
  std::vector<Expr> roots = kernel.Roots();
  Rewrite(roots, replacements);
  kernel.SetRoots(roots);
  return true;
}

ExprMap FindSplits(const Survey& survey) {
  ExprMap splits;
  AxisSet taken = survey.axes.all();
  const std::vector<Expr> axes = survey.axes.Of(taken);
  const auto is_size = [&](const Dim& dim) {
    return ProvablyNonNegative(dim) || std::ranges::count(axes, dim, ir::ExtentOf) != 0;
  };
  // Splits an axis where its steps reach `boundary`, if that divides it evenly.
  const auto split_at = [&](const Step& step, const Dim& boundary, bool is_divisor) {
    const std::optional<Dim> low = ExactQuotient(boundary, step.stride);
    if (!low || *low == 1 || ~taken == 0 || splits.contains(step.axis)) return;
    const std::optional<Dim> high = ExactQuotient(ExtentOf(step.axis), *low);
    if (!high || *high == 1) return;
    // An extent is also the product of the negatives of its factors.
    if (!is_size(*low) && !is_size(*high) && !(is_divisor && is_size(step.stride))) return;
    const int number = TakeAxisNumber(taken);
    const Expr low_axis = ir::MakeAxis(static_cast<int>(step.axis.payload()), *low);
    splits.emplace(step.axis,
                   (Dim::Of(ir::MakeAxis(number, *high)) * *low + Dim::Of(low_axis)).expr());
  };
  for (const Expr& node : survey.nodes) {
    if (!node.is(IrNodeTy::IndexDiv) && !node.is(IrNodeTy::IndexMod)) continue;
    for (const Step& step : StepsOf(node.operand(0)))
      split_at(step, Dim::Of(node.operand(1)), /*is_divisor=*/true);
  }
  for (const auto& [buffer, steps] : survey.steps_by_buffer) {
    for (const Step& step : steps) {
      for (const Step& other : steps) split_at(step, other.stride, /*is_divisor=*/false);
    }
  }
  return splits;
}

ExprMap FindEqualAxes(const Kernel& kernel, const Survey& survey) {
  // Axes that one loop nest uses together must stay apart.
  std::vector<AxisSet> nests;
  for (const Output& output : kernel.outputs) nests.push_back(output.offset.axes());
  for (const Expr& node : survey.nodes) {
    if (node.is(IrNodeTy::Reduce)) nests.push_back(node.axes() | BoundAxes(node));
  }
  std::array<AxisSet, ir::kMaxAxes> same{};
  for (const Expr& axis : survey.axes.Of(survey.axes.all())) same[axis.payload()] = axis.axes();
  const auto join = [&](const Expr& a, const Expr& b) {
    const AxisSet left = same[a.payload()];
    const AxisSet right = same[b.payload()];
    if (std::ranges::any_of(
            nests, [&](AxisSet nest) { return (nest & left) != 0 && (nest & right) != 0; }))
      return;
    for (const Expr& axis : survey.axes.Of(left | right)) same[axis.payload()] = left | right;
  };

  // Where not every buffer can have its way, the large ones do.
  std::vector<int64_t> buffers;
  for (const auto& [buffer, steps] : survey.steps_by_buffer) buffers.push_back(buffer);
  std::ranges::stable_sort(buffers, std::greater(), [&](int64_t b) {
    return Estimate(ElementCount(kernel.buffers[b].variable.shape()));
  });
  for (const int64_t buffer : buffers) {
    const std::vector<Step>& steps = survey.steps_by_buffer.at(buffer);
    for (size_t i = 0; i < steps.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        if (steps[i].stride == steps[j].stride &&
            steps[i].axis.operand(0) == steps[j].axis.operand(0))
          join(steps[i].axis, steps[j].axis);
      }
    }
  }

  ExprMap renames;
  for (const Expr& axis : survey.axes.Of(survey.axes.all())) {
    const Expr first = survey.axes.Of(same[axis.payload()])[0];
    if (first != axis) renames.emplace(axis, first);
  }
  return renames;
}

/// The polynomials in which axes occur: those that are not merely part of a larger one.
std::vector<Dim> IndicesOf(const Kernel& kernel, const std::vector<Expr>& nodes) {
  const auto is_polynomial = [](const Expr& e) {
    return e.is(IrNodeTy::Sum) || e.is(IrNodeTy::Product) || e.is(IrNodeTy::Axis);
  };
  std::vector<Dim> indices;
  const auto add = [&](std::span<const Expr> candidates) {
    for (const Expr& candidate : candidates) {
      if (is_polynomial(candidate) && candidate.axes() != 0) indices.push_back(Dim::Of(candidate));
    }
  };
  add(kernel.Roots());
  for (const Expr& node : nodes) {
    if (!is_polynomial(node))
      add(std::span(node.operands()).first(node.is(IrNodeTy::Reduce) ? 1 : node.operands().size()));
  }
  return indices;
}

/// The coefficient of `axis` in `dim`, whatever other atoms hold the axis inside them.
Dim CoefficientOf(const Dim& dim, const Expr& axis) { return Divide(dim, Dim::Of(axis)).quotient; }

}  // namespace

void AlignAxes(Kernel& kernel) {
  Survey survey(kernel);
  for (int round = 0; round < kMaxSplitRounds && Substitute(kernel, FindSplits(survey)); ++round)
    survey = Survey(kernel);
  Substitute(kernel, FindEqualAxes(kernel, survey));
}

void MergeAxes(Kernel& kernel) {
  for (bool merged = true; merged;) {
    const std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
    const std::vector<Dim> indices = IndicesOf(kernel, nodes);
    const auto contiguous = [&](const Expr& outer, const Expr& inner) {
      const AxisSet both = outer.axes() | inner.axes();
      const auto in_step = [&](const Dim& index) {
        return (index.axes() & both) == 0 ||
               CoefficientOf(index, outer) == CoefficientOf(index, inner) * ExtentOf(inner);
      };
      const auto binds_one = [&](const Expr& node) {
        return node.is(IrNodeTy::Reduce) && std::popcount(BoundAxes(node) & both) == 1;
      };
      return std::ranges::all_of(indices, in_step) && std::ranges::none_of(nodes, binds_one);
    };
    const Axes axes(nodes);
    ExprMap merges;
    for (const Expr& outer : axes.Of(axes.all())) {
      for (const Expr& inner : axes.Of(axes.all() & ~outer.axes())) {
        if (merges.contains(outer) || merges.contains(inner) || !contiguous(outer, inner)) continue;
        merges.emplace(outer, Dim(0).expr());
        merges.emplace(inner, ir::MakeAxis(static_cast<int>(inner.payload()),
                                           ExtentOf(outer) * ExtentOf(inner)));
      }
    }
    merged = Substitute(kernel, merges);
  }
}

}  // namespace cinn::kernel
