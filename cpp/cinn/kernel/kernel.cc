#include "cinn/kernel/kernel.h"

#include <algorithm>
#include <bit>

#include "cinn/ir/walk.h"

namespace cinn::kernel {

std::vector<Expr> Kernel::Roots() const {
  std::vector<Expr> roots;
  for (const Output& output : outputs) roots.insert(roots.end(), {output.offset, output.value});
  return roots;
}

void Kernel::SetRoots(std::span<const Expr> roots) {
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = {outputs[i].buffer, roots[2 * i], roots[2 * i + 1]};
}

std::string Kernel::str() const {
  if (chain) {
    return BlockStr(ir::Block(chain->places.begin(), chain->places.end())) +
           Join(chain->links, "\n", [](const auto& link) { return Kernel{.outputs = link}.str(); });
  }
  std::vector<Expr> values;
  std::vector<std::string> labels;
  for (const Output& output : outputs) {
    values.push_back(output.value);
    labels.push_back(Str("b", output.buffer, "[", output.offset, "]"));
  }
  return ir::SharedStr(values, labels);
}

bool ChecksIndices(const Kernel& kernel) {
  return std::ranges::any_of(ir::PostOrder(kernel.Roots()),
                             [](const Expr& node) { return node.is(ir::IrNodeTy::CheckedIndex); });
}

Axes::Axes(std::span<const Expr> nodes) {
  for (const Expr& node : nodes) {
    if (!node.is(ir::IrNodeTy::Axis)) continue;
    by_number_[node.payload()] = node;
    estimated_extents_[node.payload()] = Estimate(ExtentOf(node));
    all_ |= node.axes();
  }
}

std::vector<Expr> Axes::Of(AxisSet set) const {
  std::vector<Expr> axes;
  for (; set != 0; set &= set - 1) axes.push_back(by_number_[std::countr_zero(set)]);
  return axes;
}

Dim Axes::Volume(AxisSet set) const {
  Dim volume = 1;
  for (const Expr& axis : Of(set)) volume *= ExtentOf(axis);
  return volume;
}

double Axes::EstimateVolume(AxisSet set) const {
  double volume = 1;
  for (; set != 0; set &= set - 1) volume *= estimated_extents_[std::countr_zero(set)];
  return volume;
}

int TakeAxisNumber(AxisSet& taken) {
  const int number = std::countr_one(taken);
  taken |= AxisSet{1} << number;
  return number;
}

}  // namespace cinn::kernel
