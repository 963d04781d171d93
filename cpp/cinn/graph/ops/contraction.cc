#include "cinn/graph/ops/contraction.h"

#include <algorithm>
#include <map>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

const Ints& LabelsOf(const Operation& op, size_t operand) {
  return op[operand == 0 ? kLhsLabels : kRhsLabels];
}

void InferContract(const Operation& op, Type type, Inference& out) {
  const std::string mismatch =
      Str("expected labels that suit ", *op.inputs[0], " and ", *op.inputs[1], ", got ",
          ListStr(op[kLhsLabels]), " and ", ListStr(op[kRhsLabels]));
  std::map<int64_t, Dim> extents;
  for (const size_t operand : {0, 1}) {
    const Ints& labels = LabelsOf(op, operand);
    if (std::ssize(labels) != op.inputs[operand].rank()) throw ValueError(mismatch);
    for (size_t d = 0; d < labels.size(); ++d) {
      const Dim& extent = op.inputs[operand].shape()[d];
      Dim& known = extents.try_emplace(labels[d], extent).first->second;
      if (labels[d] < 0) {
        if (std::ranges::count(LabelsOf(op, 1 - operand), labels[d]) != 1)
          throw ValueError(mismatch);
        out.RequireEqual(known, extent, mismatch);
      } else if (known == 1) {
        known = extent;
      } else if (extent != 1 && extent != known) {
        throw ValueError(mismatch);
      }
    }
  }
  Shape shape;
  for (const auto& [label, extent] : extents) {
    if (label > std::ssize(shape)) throw ValueError(mismatch);
    if (label >= 0) shape.push_back(extent);
  }
  out.Result(type, shape);
}

Expr ContractValue(Element& e) {
  const Type type = e.op.output().type();
  if (ElementCount(e.op.inputs[0].shape()) == 0) return Const(type, 0);
  const Ints& labels = e.op[kLhsLabels];
  Ints summed = AxisRange(0, std::ssize(labels));
  std::erase_if(summed, [&](int64_t d) { return labels[d] >= 0; });
  std::vector<Expr> axes = e.ReduceAxes(summed);
  std::map<int64_t, Dim> positions;
  for (size_t i = 0; i < axes.size(); ++i) positions[labels[summed[i]]] = Dim::Of(axes[i]);
  std::erase_if(axes, [](const Expr& axis) { return !axis.is(IrNodeTy::Axis); });

  std::vector<Expr> factors;
  for (const size_t operand : {0, 1}) {
    Index at;
    for (const int64_t label : LabelsOf(e.op, operand))
      at.push_back(label < 0 ? positions.at(label) : e.index[label]);
    factors.push_back(Convert(e.Read(operand, at), type));
  }
  if (type.is_bool()) return Reduce(IrNodeTy::Or, factors[0] & factors[1], axes);
  return Reduce(IrNodeTy::Add, Call(Builtin::kProduct, factors), axes);
}

Type SumDtype(const Operation& op) {
  return common::ComputeType(CommonDtype(op.inputs, Takes::kAny));
}

OpDef Contraction(std::string_view name, Type (*sum_dtype)(const Operation&)) {
  return {
      .name = name,
      .kind = OpKind::kOpaque,
      .operands = 2,
      .attributes = {kLhsLabels(), kRhsLabels()},
      .is_matrix_product = true,
      .infer = [=](const Operation& op, Inference& out) { InferContract(op, sum_dtype(op), out); },
      .value = ContractValue};
}

}  // namespace

Variable Contract(Builder& b, const Variable& x, Ints x_labels, const Variable& y, Ints y_labels) {
  return b.Op("contract", {x, y},
              {kLhsLabels(std::move(x_labels)), kRhsLabels(std::move(y_labels))});
}

Variable IntegerContract(Builder& b, const Variable& x, Ints x_labels, const Variable& y,
                         Ints y_labels) {
  return b.Op("integer_contract", {x, y},
              {kLhsLabels(std::move(x_labels)), kRhsLabels(std::move(y_labels))});
}

Type IntegerSumDtype(const Operation& op) {
  for (const size_t operand : {0, 1}) CheckDtype(op.inputs[operand].type(), Takes::kBytes);
  return Int(32);
}

void AddContraction(OpTable& table) {
  table.push_back(Contraction("contract", SumDtype));
  table.push_back(Contraction("integer_contract", IntegerSumDtype));
}

}  // namespace cinn::graph::ops
