// NumPy's matmul, with transposes and a factor.
#include <array>
#include <cmath>

#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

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

void InferProduct(const Operation& op, Type type, Inference& out) {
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

void InferMatmul(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  if (!type.is_float() && std::trunc(op[kAlpha]) != op[kAlpha])
    throw ValueError("expected a whole alpha for ", type, ", got ", op[kAlpha]);
  InferProduct(op, type, out);
}

void InferIntegerMatmul(const Operation& op, Inference& out) {
  InferProduct(op, IntegerSumDtype(op), out);
}

Variables DecomposeIntegerMatmul(Builder& b, const Operation& op) {
  const MatmulAxes axes(op);
  return {IntegerContract(b, op.inputs[0], axes.labels[0], op.inputs[1], axes.labels[1])};
}

Variables DecomposeMatmul(Builder& b, const Operation& op) {
  const MatmulAxes axes(op);
  Variable product = Contract(b, op.inputs[0], axes.labels[0], op.inputs[1], axes.labels[1]);
  if (op[kAlpha] != 1) product = b.Scale(product, op[kAlpha]);
  return {CastTo(b, product, op.output().type())};
}

}  // namespace

void AddMatmul(OpTable& table) {
  table.push_back({.name = "matmul",
                   .kind = OpKind::kOpaque,
                   .operands = 2,
                   .attributes = {kTransA(false), kTransB(false), kAlpha(1)},
                   .is_matrix_product = true,
                   .stays_whole = true,
                   .on_complex = OnComplex::kProduct,
                   .infer = InferMatmul,
                   .decompose = DecomposeMatmul});
  table.push_back({.name = "integer_matmul",
                   .kind = OpKind::kOpaque,
                   .operands = 2,
                   .attributes = {kTransA(false), kTransB(false)},
                   .is_matrix_product = true,
                   .stays_whole = true,
                   .infer = InferIntegerMatmul,
                   .decompose = DecomposeIntegerMatmul});
}

}  // namespace cinn::graph::ops
