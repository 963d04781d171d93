// A kernel's product of matrices, with an order for the axes of each side.
#pragma once

#include <vector>

#include "cinn/backend/cuda/schedule/phase.h"
#include "cinn/kernel/contraction.h"

namespace cinn::backend::cuda {

/// As a kernel::Contraction. Axes are outermost first, and the result runs along the columns.
struct Gemm {
  Expr sum;
  Expr lhs;
  Expr rhs;
  std::vector<Expr> batch;
  std::vector<Expr> rows;
  std::vector<Expr> columns;
  std::vector<Expr> depth;
};

Gemm InOrder(kernel::Contraction contraction, const kernel::AxisOrder& order);

/// The axes of a batch of matrices.
struct MatrixAxes {
  std::vector<Expr> batch;
  std::vector<Expr> rows;
  std::vector<Expr> columns;

  std::vector<Expr> All() const;
};

/// An operand that the whole batch shares has no batch axes.
MatrixAxes AxesOfLhs(const Gemm& product);
MatrixAxes AxesOfRhs(const Gemm& product);
MatrixAxes AxesOfSum(const Gemm& product);

/// The local that holds an element of the sum, in a function that multiplies tiles.
inline Expr LocalSum(const Gemm& product) {
  return Local(product.sum.type(), 0, AxesOfSum(product).All());
}

}  // namespace cinn::backend::cuda
