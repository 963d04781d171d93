#include "cinn/kernel/short_rows.h"

#include <algorithm>
#include <bit>

#include "cinn/ir/symbol.h"
#include "cinn/kernel/access.h"
#include "cinn/kernel/align.h"

namespace cinn::kernel {

std::vector<SymbolicRows> SymbolicRowsOf(Kernel kernel) {
  const auto is_fixed = [](const Buffer& buffer) {
    return ElementCount(buffer.variable.shape()).is_constant();
  };
  if (std::ranges::all_of(kernel.buffers, is_fixed)) return {};
  MergeAxes(kernel);
  const std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
  const Axes axes(nodes);
  std::vector<Dim> offsets;
  for (const Output& output : kernel.outputs) offsets.push_back(Dim::Of(output.offset));
  for (const Expr& node : nodes) {
    if (node.is(ir::IrNodeTy::Load)) offsets.push_back(Dim::Of(node.operand(0)));
  }
  std::ranges::stable_sort(offsets, std::greater(),
                           [&](const Dim& offset) { return axes.EstimateVolume(offset.axes()); });
  std::vector<SymbolicRows> rows;
  for (const Dim& offset : offsets) {
    if (axes.EstimateVolume(offset.axes()) < axes.EstimateVolume(offsets[0].axes())) break;
    const Expr along = Access{.offset = offset}.FastAxis();
    if (!along.defined() || std::popcount(offset.axes()) < 2) continue;
    const std::vector symbols = SymbolsOf(ExtentOf(along));
    if (symbols.size() == 1 && std::ranges::count(rows, symbols[0], &SymbolicRows::symbol) == 0)
      rows.push_back({symbols[0], axes.Volume(offset.axes() & ~along.axes())});
  }
  return rows;
}

std::optional<Kernel> Specialized(Kernel kernel, const Expr& symbol, int64_t value) {
  ir::ExprMap binding = {{symbol, Dim(value).expr()}};
  std::vector<Expr> roots = kernel.Roots();
  const Axes axes(ir::PostOrder(roots));
  for (const Expr& axis : axes.Of(axes.all())) {
    const Dim extent = Substitute(ExtentOf(axis), binding);
    if (extent.is_constant() && extent.constant() < 1) return {};
    if (extent == 1) binding.emplace(axis, Dim(0).expr());
  }
  Rewrite(roots, binding);
  kernel.SetRoots(roots);
  for (Buffer& buffer : kernel.buffers) {
    graph::TensorType type = *buffer.variable;
    for (Dim& length : type.shape) length = Substitute(length, binding);
    buffer.variable = graph::Variable(std::move(type), buffer.variable.id());
  }
  AlignAxes(kernel);
  return kernel;
}

}  // namespace cinn::kernel
