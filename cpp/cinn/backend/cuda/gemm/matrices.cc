#include "cinn/backend/cuda/gemm/matrices.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "cinn/ir/bounds.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;

/// Multiplied out, as strides are.
Dim LengthOf(std::span<const Expr> axes) {
  Dim length = 1;
  for (const Expr& axis : axes) length *= ExtentOf(axis);
  return length;
}

/// Nothing, unless `axes` move `offset` as one axis would.
std::optional<Dim> StrideOver(const Dim& offset, std::span<const Expr> axes) {
  if (axes.empty()) return Dim(0);
  std::optional<Dim> stride = StrideOf(offset, axes.back());
  for (size_t i = 0; stride && i + 1 < axes.size(); ++i) {
    if (StrideOf(offset, axes[i]) != *stride * LengthOf(axes.subspan(i + 1))) return {};
  }
  return stride;
}

bool IsKnownOnHost(const Dim& index) {
  return std::ranges::all_of(ir::PostOrder(std::array{index.expr()}), [](const Expr& node) {
    return node.is_constant() || node.is(IrNodeTy::Var) ||
           (node.node_type() >= IrNodeTy::Sum && node.node_type() <= IrNodeTy::IndexMax);
  });
}

/// The 16-bit float that `value` widens, or else `value`.
Expr Unwidened(const Expr& value) {
  const bool widens = value.operands().size() == 1 && value.operand(0).type().is_half() &&
                      value == Widen(value.operand(0));
  return widens ? value.operand(0) : value;
}

Gemm Narrowed(Gemm product, const kernel::Kernel& kernel) {
  const Expr lhs = Unwidened(product.lhs);
  const Expr rhs = Unwidened(product.rhs);
  if (lhs.type() != rhs.type()) return product;
  product.lhs = lhs;
  product.rhs = rhs;
  const Expr rounded = Convert(product.sum, lhs.type());
  const std::vector<Expr> read =
      ir::PostOrder(kernel.Roots(), [&](const Expr& node) { return node == rounded; });
  if (std::ranges::count(read, product.sum) == 0) product.sum = rounded;
  return product;
}

/// All axes of `side` but the last join the batch, along which the other operand stands still.
Gemm Batched(Gemm product, std::vector<Expr> Gemm::* side) {
  std::vector<Expr>& axes = product.*side;
  product.batch.insert(product.batch.end(), axes.begin(), axes.end() - 1);
  axes = {axes.back()};
  return product;
}

/// The elements that pass through temporaries.
double CopiedElements(const Gemm& product, const kernel::Kernel& kernel) {
  const auto unless = [](bool is_in_place, const MatrixAxes& axes) {
    return is_in_place ? 0 : Estimate(VolumeOf(axes.All()));
  };
  return unless(AsMatrix(product.lhs, AxesOfLhs(product)).has_value(), AxesOfLhs(product)) +
         unless(AsMatrix(product.rhs, AxesOfRhs(product)).has_value(), AxesOfRhs(product)) +
         unless(DirectOutput(product, kernel).defined(), AxesOfSum(product));
}

}  // namespace

Gemm ForCublas(Gemm product, const kernel::Kernel& kernel) {
  product = Narrowed(std::move(product), kernel);
  const std::array forms = {product, Batched(product, &Gemm::rows),
                            Batched(product, &Gemm::columns)};
  return *std::ranges::min_element(forms, {},
                                   [&](const Gemm& form) { return CopiedElements(form, kernel); });
}

std::optional<Matrix> AsMatrix(const Expr& value, const MatrixAxes& axes) {
  if (!value.is(IrNodeTy::Load) || !value.operand(1).is_true()) return {};
  const Dim offset = Dim::Of(value.operand(0));
  const std::optional<Dim> next = StrideOver(offset, axes.batch);
  const std::optional<Dim> down = StrideOver(offset, axes.rows);
  const std::optional<Dim> across = StrideOver(offset, axes.columns);
  if (!next || !down || !across || !ProvablyNonNegative(*next) || (*down != 1 && *across != 1))
    return {};
  const bool transposed = *across != 1;
  const Dim& leading = transposed ? *across : *down;
  ir::ExprMap to_start;
  for (const Expr& axis : axes.All()) to_start.emplace(axis, Dim(0).expr());
  std::array start = {value.operand(0)};
  Rewrite(start, to_start);
  if (!ProvablyAtMost(LengthOf(transposed ? axes.rows : axes.columns), leading) ||
      !IsKnownOnHost(Dim::Of(start[0]) + *next + leading))
    return {};
  return Matrix{static_cast<int>(value.payload()),
                value.type(),
                Dim::Of(start[0]),
                *next,
                leading,
                transposed};
}

Matrix TemporaryAsMatrix(const Expr& temporary, const MatrixAxes& axes) {
  const Dim leading = LengthOf(axes.columns);
  return {.buffer = static_cast<int>(temporary.payload()),
          .type = temporary.type(),
          .batch_stride = axes.batch.empty() ? 0 : LengthOf(axes.rows) * leading,
          .leading = leading};
}

Expr DirectOutput(const Gemm& product, const kernel::Kernel& kernel) {
  for (const kernel::Output& output : kernel.outputs) {
    if (output.value != product.sum) continue;
    Expr place = Load(output.value.type(), output.buffer, output.offset);
    const std::optional<Matrix> matrix = AsMatrix(place, AxesOfSum(product));
    if (matrix && !matrix->transposed) return place;
  }
  return {};
}

runtime::Plan::GpuMatmul MatmulStep(const Gemm& product, Matrix lhs, Matrix rhs, Matrix result) {
  return {std::move(lhs),          std::move(rhs),         std::move(result),
          VolumeOf(product.batch), VolumeOf(product.rows), VolumeOf(product.columns),
          VolumeOf(product.depth)};
}

std::string Describe(const runtime::Plan::GpuMatmul& step) {
  const auto operand = [](const Matrix& matrix, const Dim& rows, const Dim& columns) {
    return Str("[", Brief(rows), ", ", Brief(columns), "]", matrix.transposed ? " transposed" : "");
  };
  return Str("cuBLAS: ", step.batch == 1 ? "" : Str(Brief(step.batch), " of "), step.lhs.type,
             operand(step.lhs, step.rows, step.depth), " @ ",
             operand(step.rhs, step.depth, step.columns),
             step.result.type == step.lhs.type ? "" : Str(", to ", step.result.type),
             step.uses_tf32 ? ", in TF32" : "");
}

}  // namespace cinn::backend::cuda
