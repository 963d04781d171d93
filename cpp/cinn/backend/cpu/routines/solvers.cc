// Both solvers finish one row after another, by taking multiples of the rows above off it. Each
// element meets those rows in order, so neither blocks nor threads change its bits.
#include <array>
#include <cmath>

#include "cinn/backend/cpu/routines/routines.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::backend::cpu {
namespace {

/// The rows that are updated together, and the columns of them that stay in the first cache.
constexpr int64_t kBlockRows = 16;
constexpr int64_t kBlockColumns = 128;
/// The rows above that are taken off in one walk along a row.
constexpr int kRowsAtOnce = 8;
/// Below so many products, about 20 us, one thread updates a block of rows.
constexpr int64_t kProductsToShare = 1 << 16;

struct Span {
  int64_t begin;
  int64_t end;
};

struct Elimination {
  double* rows;
  int64_t width;
  // Row i loses `factors[i * own_step + k * other_step]` times row k.
  const double* factors;
  int64_t own_step;
  int64_t other_step;

  double* row(int64_t i) const { return rows + i * width; }

  /// Takes `kCount` rows, from `other` on, off the row `own`.
  template <int kCount>
  void Subtract(int64_t own, int64_t other, Span columns) const {
    using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;
    std::array<double, kCount> factor;
    for (int k = 0; k < kCount; ++k) factor[k] = factors[own * own_step + (other + k) * other_step];
    double* const target = row(own);
    const double* const source = row(other);
    const int64_t step = width;
    int64_t j = columns.begin;
    for (; j + 4 <= columns.end; j += 4) {
      Four rest = *reinterpret_cast<Four*>(target + j);
#pragma GCC unroll 8
      for (int k = 0; k < kCount; ++k)
        rest -= factor[k] * *reinterpret_cast<const Four*>(source + k * step + j);
      *reinterpret_cast<Four*>(target + j) = rest;
    }
    for (; j < columns.end; ++j) {
      double rest = target[j];
      for (int k = 0; k < kCount; ++k) rest -= factor[k] * source[k * step + j];
      target[j] = rest;
    }
  }

  /// Takes all rows above `block` off it.
  void UpdateBlock(Span block, Span columns) const {
    static_assert(kBlockRows % kRowsAtOnce == 0);
    if (block.begin == 0) return;
    const int64_t count = columns.end - columns.begin;
    const bool is_large = block.begin * kBlockRows * count >= kProductsToShare;
    const auto update = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t first = columns.begin + part * kBlockColumns;
        const Span some{first, std::min(first + kBlockColumns, columns.end)};
        WithWideVectors([*this, block, some] {
          for (int64_t other = 0; other < block.begin; other += kRowsAtOnce) {
            for (int64_t own = block.begin; own < block.end; ++own)
              Subtract<kRowsAtOnce>(own, other, some);
          }
        });
      }
    };
    runtime::ParallelFor((count + kBlockColumns - 1) / kBlockColumns,
                         is_large ? runtime::NumThreads() : 1, update);
  }

  /// Takes all rows above row `i` of `count` off it, from column `first` on. Rows come in order.
  void Reduce(int64_t i, int64_t count, int64_t first) const {
    const int64_t block = i - i % kBlockRows;
    if (i == block) UpdateBlock({i, std::min(i + kBlockRows, count)}, {first, width});
    WithWideVectors([*this, block, i, first] {
      int64_t other = block;
      for (; other + 4 <= i; other += 4) Subtract<4>(i, other, {first, width});
      for (; other < i; ++other) Subtract<1>(i, other, {first, width});
    });
  }

  void Divide(int64_t i, int64_t first, double divisor) const {
    for (double& element : std::span(row(i) + first, width - first)) element /= divisor;
  }
};

struct FactorMatrix {
  int64_t order;

  void Run(const TaskContext& context, int64_t number) const {
    const int64_t size = order * order;
    double* const factor = context.buffer<double>(1) + number * size;
    std::copy_n(context.buffer<double>(0) + number * size, size, factor);
    const Elimination elimination{factor, order, factor, 1, order};
    for (int64_t i = 0; i < order; ++i) {
      elimination.Reduce(i, order, i);
      double* const row = elimination.row(i);
      if (!(row[i] > 0)) return context.Fail(ir::Check::kCholesky, i + 1, number);
      std::fill_n(row, i, 0.0);
      row[i] = std::sqrt(row[i]);
      elimination.Divide(i, i + 1, row[i]);
    }
  }
};

struct SolveSystem {
  int64_t order, columns, unit_diagonal;

  void Run(const TaskContext& context, int64_t number) const {
    const int64_t size = order * columns;
    const double* const matrix = context.buffer<double>(0) + number * order * order;
    double* const solution = context.buffer<double>(2) + number * size;
    std::copy_n(context.buffer<double>(1) + number * size, size, solution);
    const Elimination elimination{solution, columns, matrix, order, 1};
    for (int64_t i = 0; i < order; ++i) {
      elimination.Reduce(i, order, 0);
      if (unit_diagonal == 0) elimination.Divide(i, 0, matrix[i * order + i]);
    }
  }
};

}  // namespace

Launches LaunchesOf(const Cholesky& cholesky) {
  const auto& [batch, order] = cholesky;
  return {{.function = RunTasks<FactorMatrix>,
           .tasks = batch * Exceeds(order, 0),
           .work = batch * order * order * (2 * order + 100),
           .sizes = {order}}};
}

Launches LaunchesOf(const Substitution& substitution) {
  const auto& [batch, order, columns, unit_diagonal] = substitution;
  return {{.function = RunTasks<SolveSystem>,
           .tasks = batch * Exceeds(order * columns, 0),
           .work = batch * order * columns * (6 * order + 100),
           .sizes = {order, columns, unit_diagonal}}};
}

}  // namespace cinn::backend::cpu
