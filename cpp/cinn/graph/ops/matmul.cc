// Products of matrices.
#include "cinn/graph/ops/matmul.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cinn/graph/ops/families.h"

namespace cinn::frontend::ops {
namespace {

const Ints& LabelsOf(const Operation& op, size_t operand) {
  return op[operand == 0 ? kLhsLabels : kRhsLabels];
}

void InferContract(const Operation& op, Inference& out) {
  const Type type = common::ComputeType(CommonDtype(op.inputs, Takes::kAny));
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
    factors.push_back(Widen(e.Read(operand, at)));
  }
  if (type.is_bool()) return Reduce(IrNodeTy::Or, factors[0] & factors[1], axes);
  return Reduce(IrNodeTy::Add, Call(Builtin::kProduct, factors), axes);
}

/// As in NumPy, a vector is a row on the left and a column on the right, and leaves no axis.
struct MatmulAxes {
  explicit MatmulAxes(const Operation& op) {
    const Variable& x = op.inputs[0];
    const Variable& y = op.inputs[1];
    if (x.rank() == 0 || y.rank() == 0)
      throw ValueError("expected operands of at least 1 dimension, got ", *x, " and ", *y);
    batch_rank = std::max<int64_t>(std::max(x.rank(), y.rank()) - 2, 0);
    rank = batch_rank;
    labels = {Labels(x.rank(), !op[kTransA]), Labels(y.rank(), op[kTransB])};
  }

  Ints Labels(int64_t operand_rank, bool sums_last) {
    if (operand_rank == 1) return {-1};
    Ints own = AxisRange(batch_rank - (operand_rank - 2), operand_rank - 2);
    own.push_back(rank++);
    own.insert(sums_last ? own.end() : own.end() - 1, -1);
    return own;
  }

  int64_t batch_rank;
  int64_t rank;
  std::array<Ints, 2> labels;
};

void InferMatmul(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  if (!type.is_float() && std::trunc(op[kAlpha]) != op[kAlpha])
    throw ValueError("expected a whole alpha for ", type, ", got ", op[kAlpha]);
  const MatmulAxes axes(op);
  const std::string operands =
      Str(ListStr(op.inputs[0].shape()), op[kTransA] ? " transposed" : "", " and ",
          ListStr(op.inputs[1].shape()), op[kTransB] ? " transposed" : "");
  Shape shape(axes.rank, 1);
  Shape depths;
  for (const size_t operand : {0, 1}) {
    for (size_t d = 0; d < axes.labels[operand].size(); ++d) {
      const Dim& extent = op.inputs[operand].shape()[d];
      const int64_t label = axes.labels[operand][d];
      if (label < 0) {
        depths.push_back(extent);
      } else if (shape[label] == 1) {
        shape[label] = extent;
      } else if (extent != 1 && extent != shape[label]) {
        throw ValueError("expected batch axes that broadcast, got ", operands);
      }
    }
  }
  out.RequireEqual(
      depths[0], depths[1],
      Str("expected as many columns on the left as rows on the right, got ", operands));
  out.Result(type, shape);
}

Variables DecomposeMatmul(NetBuilder& b, const Operation& op) {
  const MatmulAxes axes(op);
  Variable product = Contract(b, op.inputs[0], axes.labels[0], op.inputs[1], axes.labels[1]);
  if (op[kAlpha] != 1) product = b.Scale(product, op[kAlpha]);
  if (product.rank() != op.output().rank()) product = b.Reshape(product, {1});
  return {CastTo(b, product, op.output().type())};
}

/// The axes of an operand of `mul` that the result keeps, and the number of elements in the rest.
struct Flattening {
  Flattening(const Operation& op, size_t operand) {
    const Variable& x = op.inputs[operand];
    const int64_t given = op[operand == 0 ? kXNumColDims : kYNumColDims];
    const int64_t split = given < 0 ? given + x.rank() : given;
    if (split < 1 || split > x.rank()) {
      throw ValueError("expected ", operand == 0 ? "x" : "y", "_num_col_dims from 1 to ", x.rank(),
                       " for ", *x, ", got ", given);
    }
    const std::span shape(x.shape());
    keeps_first = operand == 0 || op[kIsInfer];
    const auto own = keeps_first ? shape.first(split) : shape.subspan(split);
    kept.assign(own.begin(), own.end());
    depth = ElementCount(keeps_first ? shape.subspan(split) : shape.first(split));
  }

  bool keeps_first;
  Shape kept;
  Dim depth;
};

void InferMul(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  Flattening x(op, 0);
  const Flattening y(op, 1);
  out.RequireEqual(x.depth, y.depth,
                   Str("expected as many columns on the left as rows on the right, got ", x.depth,
                       " of ", *op.inputs[0], " and ", y.depth, " of ", *op.inputs[1]));
  x.kept.insert(x.kept.end(), y.kept.begin(), y.kept.end());
  out.Result(type, x.kept);
}

Variables DecomposeMul(NetBuilder& b, const Operation& op) {
  const Variable& result = op.output();
  if (ElementCount(op.inputs[0].shape()) * ElementCount(op.inputs[1].shape()) == 0)
    return {Fill(b, result.shape(), 0, result.type())};
  Variables matrices;
  for (const size_t operand : {0, 1}) {
    const Flattening axes(op, operand);
    const Dim kept = ElementCount(axes.kept);
    matrices.push_back(b.Reshape(
        op.inputs[operand], axes.keeps_first ? Shape{kept, axes.depth} : Shape{axes.depth, kept}));
  }
  return {b.Reshape(b.Matmul(matrices[0], matrices[1], false, op[kIsInfer]), result.shape())};
}

}  // namespace

Variable Contract(NetBuilder& b, const Variable& x, Ints x_labels, const Variable& y,
                  Ints y_labels) {
  return b.Op("contract", {x, y},
              {kLhsLabels(std::move(x_labels)), kRhsLabels(std::move(y_labels))});
}

void AddMatmul(OpTable& table) {
  table.push_back({.name = "contract",
                   .kind = OpKind::kOpaque,
                   .operands = 2,
                   .attributes = {kLhsLabels(), kRhsLabels()},
                   .infer = InferContract,
                   .value = ContractValue});
  table.push_back({.name = "matmul",
                   .kind = OpKind::kOpaque,
                   .operands = 2,
                   .attributes = {kTransA(false), kTransB(false), kAlpha(1), kAtLeast1d(false),
                                  kCustomCall(false)},
                   .stays_whole = true,
                   .infer = InferMatmul,
                   .decompose = DecomposeMatmul});
  table.push_back(
      {.name = "mul",
       .kind = OpKind::kOpaque,
       .operands = 2,
       .attributes = {kXNumColDims(1), kYNumColDims(1), kIsInfer(false), kCustomCall(false)},
       .stays_whole = true,
       .infer = InferMul,
       .decompose = DecomposeMul});
}

}  // namespace cinn::frontend::ops
