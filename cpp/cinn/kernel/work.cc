#include "cinn/kernel/work.h"

#include <algorithm>
#include <unordered_map>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {
namespace {

using ir::Builtin;
using ir::IrNodeTy;

/// Roughly the instructions of the float32 expansion.
int WorkOfCall(Builtin function) {
  switch (function) {
    case Builtin::kProduct: return 1;
    case Builtin::kSqrt: return 8;
    case Builtin::kConvert:
    case Builtin::kShiftLeft:
    case Builtin::kShiftRight: return 2;
    case Builtin::kRoundAway:
    case Builtin::kClz:
    case Builtin::kPopc: return 6;
    case Builtin::kFallingExp:
    case Builtin::kRisingExp: return 14;
    case Builtin::kExp:
    case Builtin::kExp2: return 18;
    case Builtin::kTanh: return 26;
    case Builtin::kPow: return 100;
    case Builtin::kCbrt:
    case Builtin::kAsinh:
    case Builtin::kAcosh:
    case Builtin::kTruncDivide:
    case Builtin::kTruncRemainder:
    case Builtin::kFloorDivide:
    case Builtin::kRemainder: return 60;
    default: return IsInstruction(function) ? 1 : 32;
  }
}

/// The part of one axis where a value is needed, as fractions. A piece of a concat needs only its
/// own part.
struct Part {
  AxisSet axis = 0;
  double begin = 0;
  double end = 1;
};

Part Union(const Part& a, const Part& b) {
  return a.axis == b.axis ? Part{a.axis, std::min(a.begin, b.begin), std::max(a.end, b.end)}
                          : Part{};
}

Part PartOfOperand(const Expr& node, size_t operand, Part part) {
  if (node.is(IrNodeTy::Reduce)) return {};
  if (!node.is(IrNodeTy::Select) || operand == 0) return part;
  const std::optional<ir::Breakpoint> point = BreakpointOf(node.operand(0));
  if (!point) return part;
  if (part.axis != point->axis.axes()) part = {point->axis.axes()};
  const double fraction =
      std::clamp(Estimate(point->position) / std::max(Estimate(ExtentOf(point->axis)), 1.0),
                 part.begin, part.end);
  ((operand == 1) == point->true_before ? part.end : part.begin) = fraction;
  return part;
}

/// The elements that loads read of one buffer. Those whose offsets differ by a little, as a
/// stencil's do, read mostly the same ones.
class Footprint {
 public:
  void Add(const Dim& offset, double count) {
    const auto shift = static_cast<double>(offset.constant());
    Loads& loads = by_formula_.try_emplace((offset - offset.constant()).expr(), Loads{shift, shift})
                       .first->second;
    loads = {std::min(loads.first, shift), std::max(loads.last, shift), std::max(loads.most, count),
             loads.sum + count};
  }

  double Elements() const {
    double elements = 0;
    for (const auto& [formula, loads] : by_formula_) {
      const double span = loads.last - loads.first;
      elements += std::min(loads.sum, loads.most + span);
    }
    return elements;
  }

 private:
  struct Loads {
    double first;
    double last;
    double most = 0;
    double sum = 0;
  };

  std::unordered_map<Expr, Loads> by_formula_;
};

}  // namespace

int WorkOf(const Expr& node) {
  const int width = node.type().bits() == 64 ? 2 : 1;
  switch (node.node_type()) {
    case IrNodeTy::Call: return WorkOfCall(BuiltinOf(node)) * width;
    case IrNodeTy::Div: return 6 * width;
    case IrNodeTy::IndexDiv:
    case IrNodeTy::IndexMod:
    case IrNodeTy::CheckedIndex: return node.axes() == 0 ? 0 : 8;
    case IrNodeTy::After:
    case IrNodeTy::Guarded:
    case IrNodeTy::Bitcast: return 0;
    default: return IsIndex(node) || node.operands().empty() ? 0 : 1;
  }
}

Totals EstimateTotals(const Kernel& kernel) {
  const std::vector<Expr> roots = kernel.Roots();
  const std::vector<Expr> nodes = ir::PostOrder(roots);
  const Axes axes(nodes);
  std::unordered_map<Expr, Part> parts;
  for (const Expr& root : roots) parts[root] = {};

  Totals totals;
  std::vector<Footprint> loaded(kernel.buffers.size());
  for (size_t n = nodes.size(); n-- > 0;) {
    const Expr& node = nodes[n];
    const Part part = parts.at(node);
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const Part needed = PartOfOperand(node, i, part);
      const auto [known, is_new] = parts.try_emplace(node.operand(i), needed);
      if (!is_new) known->second = Union(known->second, needed);
    }
    const double count = node.is(IrNodeTy::Reduce)
                             ? axes.EstimateVolume(node.axes() | BoundAxes(node))
                             : axes.EstimateVolume(node.axes()) * (part.end - part.begin);
    totals.work += count * WorkOf(node);
    if (node.is(IrNodeTy::Load)) loaded[node.payload()].Add(Dim::Of(node.operand(0)), count);
  }
  for (size_t b = 0; b < kernel.buffers.size(); ++b) {
    const graph::Variable& variable = kernel.buffers[b].variable;
    const double size = Estimate(ElementCount(variable.shape()));
    totals.bytes_read += std::min(loaded[b].Elements(), size) * variable.type().bytes();
    if (!kernel.buffers[b].is_output) continue;
    const bool is_in_place = kernel.buffers[b].is_in_place && !kernel.outputs.empty();
    const double stored = is_in_place ? axes.EstimateVolume(kernel.outputs[0].offset.axes()) : size;
    totals.bytes_written += stored * variable.type().bytes();
    totals.work += stored;
  }
  return totals;
}

}  // namespace cinn::kernel
