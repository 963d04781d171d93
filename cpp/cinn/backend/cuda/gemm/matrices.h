// A product's operands and result as the strided matrices that cuBLAS takes.
#pragma once

#include <optional>
#include <string>

#include "cinn/backend/cuda/gemm/gemm.h"
#include "cinn/runtime/plan.h"

namespace cinn::backend::cuda {

using Matrix = runtime::Plan::GpuMatmul::Matrix;

/// The same product in the form that moves the fewest bytes. Its operands have 16 bits if both were
/// widened from them, and so has its sum if `kernel` only rounds that. The outer axes of its rows
/// or columns may have become a batch.
Gemm ForCublas(Gemm product, const kernel::Kernel& kernel);

/// Nothing, unless `value` is a Load of that form.
std::optional<Matrix> AsMatrix(const Expr& value, const MatrixAxes& axes);

/// For the Load of a temporary whose layout is `axes.All()`.
Matrix TemporaryAsMatrix(const Expr& temporary, const MatrixAxes& axes);

/// The Load that reads an output which cuBLAS can write itself; undefined if there is none.
Expr DirectOutput(const Gemm& product, const kernel::Kernel& kernel);

/// The step that computes `product`, from and to these matrices.
runtime::Plan::GpuMatmul MatmulStep(const Gemm& product, Matrix lhs, Matrix rhs, Matrix result);

/// As in "cuBLAS: 8 of float16[64, 32] @ [32, 16] transposed, to float32".
std::string Describe(const runtime::Plan::GpuMatmul& step);

}  // namespace cinn::backend::cuda
