// A block finishes the rows of one matrix in turn. Each element meets the rows above it in order,
// as on the CPU, so both give the same bits.
#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

constexpr std::string_view kFactor = R"((
    const double* matrices, double* factors, int64 order, int64 code, uint64* failure) {
  __shared__ double pivot;
  const double* const matrix = matrices + blockIdx.x * order * order;
  double* const factor = factors + blockIdx.x * order * order;
  for (int64 i = 0; i < order; ++i) {
    double* const row = factor + i * order;
    for (int64 j = threadIdx.x; j < order; j += blockDim.x) {
      double rest = 0;
      if (j >= i) {
        rest = matrix[i * order + j];
        for (int64 k = 0; k < i; ++k) rest -= factor[k * order + i] * factor[k * order + j];
      }
      row[j] = rest;
      if (j == i) pivot = rest;
    }
    __syncthreads();
    if (!(pivot > 0)) {
      if (threadIdx.x == 0) rare_bad_index(i + 1, code + blockIdx.x, failure);
      return;
    }
    const double root = sqrt(pivot);
    for (int64 j = threadIdx.x; j < order; j += blockDim.x) row[j] = j == i ? root : row[j] / root;
    __syncthreads();
  }
}
)";

/// The columns of a solution that a block takes.
constexpr int64_t kStripWidth = 32;

constexpr std::string_view kSubstitute = R"((
    const double* matrices, const double* given, double* solutions, int64 order, int64 columns,
    int64 strips, int64 unit_diagonal) {
  const int64 first = blockIdx.x % strips * kStripWidth;
  const int64 width = least(kStripWidth, columns - first);
  const double* const matrix = matrices + blockIdx.x / strips * order * order;
  const int64 strip = blockIdx.x / strips * order * columns + first;
  double* const solution = solutions + strip;
  // Step `next` takes the row before it off all the rest, which finishes row `next`.
  for (int64 next = 0; next < order; ++next) {
    for (int64 element = threadIdx.x; element < (order - next) * width; element += blockDim.x) {
      const int64 i = next + element / width, j = element % width, at = i * columns + j;
      const double rest = next == 0 ? given[strip + at]
          : solution[at] - matrix[i * order + next - 1] * solution[(next - 1) * columns + j];
      solution[at] = i == next && !unit_diagonal ? rest / matrix[i * order + i] : rest;
    }
    __syncthreads();
  }
}
)";

/// Whole warps, for so many elements at a time.
int ThreadsFor(const Dim& elements) {
  if (AtWorst(elements) >= RoutineWriter::kThreads) return RoutineWriter::kThreads;
  return static_cast<int>(ir::CeilDiv(elements, kWarp).constant() * kWarp);
}

}  // namespace

void Write(RoutineWriter& out, const Cholesky& cholesky) {
  const auto& [batch, order] = cholesky;
  out.DefineFunction("factor_matrices", kFactor);
  out.AddLaunch({.function = "factor_matrices",
                 .buffers = {0, 1},
                 .sizes = {order, FailureCode(ir::Check::kCholesky)},
                 .checks_indices = true,
                 .blocks = batch * Exceeds(order, 0),
                 .threads = ThreadsFor(order)},
                "a block for each matrix");
}

void Write(RoutineWriter& out, const Substitution& substitution) {
  const auto& [batch, order, columns, unit_diagonal] = substitution;
  const Dim strips = ir::CeilDiv(columns, kStripWidth);
  out.Define(Str("constexpr int64 kStripWidth = ", kStripWidth, ";\n"));
  out.DefineFunction("substitute", kSubstitute);
  out.AddLaunch({.function = "substitute",
                 .buffers = {0, 1, 2},
                 .sizes = {order, columns, strips, unit_diagonal},
                 .blocks = batch * strips * Exceeds(order, 0),
                 .threads = ThreadsFor(order * ir::Min(columns, kStripWidth))},
                Str("a block for each ", kStripWidth, " columns of a system"));
}

}  // namespace cinn::backend::cuda
