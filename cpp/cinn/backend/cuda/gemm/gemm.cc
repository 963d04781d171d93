#include "cinn/backend/cuda/gemm/gemm.h"

namespace cinn::backend::cuda {
namespace {

std::vector<Expr> BatchOf(const Expr& operand, const Gemm& product) {
  return (operand.axes() & SetOf(product.batch)) == 0 ? std::vector<Expr>() : product.batch;
}

}  // namespace

Gemm InOrder(kernel::Contraction contraction, const kernel::AxisOrder& order) {
  const Expr innermost = order.Of(contraction.rows | contraction.columns).back();
  if ((innermost.axes() & contraction.rows) != 0) contraction = contraction.Swapped();
  return {contraction.sum,
          contraction.lhs,
          contraction.rhs,
          order.Of(contraction.batch),
          order.Of(contraction.rows),
          order.Of(contraction.columns),
          order.Of(contraction.depth)};
}

std::vector<Expr> MatrixAxes::All() const {
  std::vector<Expr> axes = batch;
  axes.insert(axes.end(), rows.begin(), rows.end());
  axes.insert(axes.end(), columns.begin(), columns.end());
  return axes;
}

MatrixAxes AxesOfLhs(const Gemm& product) {
  return {BatchOf(product.lhs, product), product.rows, product.depth};
}

MatrixAxes AxesOfRhs(const Gemm& product) {
  return {BatchOf(product.rhs, product), product.depth, product.columns};
}

MatrixAxes AxesOfSum(const Gemm& product) { return {product.batch, product.rows, product.columns}; }

}  // namespace cinn::backend::cuda
