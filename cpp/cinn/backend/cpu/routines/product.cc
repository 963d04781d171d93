// Products in the order of the elements. Each is one chain of multiplications, so speed comes from
// working on several rows at once.
#include <array>

#include "cinn/backend/cpu/routines/routines.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"

namespace cinn::backend::cpu {
namespace {

/// Enough chains to keep two multipliers busy, whose results take four cycles.
constexpr int64_t kChains = 8;

/// For rows that lie one after the other. A task takes kChains of them.
template <class T>
struct MultiplyRows {
  int64_t count, length;

  template <int64_t kRows>
  void Multiply(const TaskContext& context, int64_t first) const {
    const T* const values = context.buffer<T>(0) + first * length;
    std::array<T, kRows> products;
    products.fill(1);
    for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 8
      for (int64_t row = 0; row < kRows; ++row) products[row] *= values[row * length + i];
    }
    std::ranges::copy(products, context.buffer<T>(1) + first);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const int64_t first = number * kChains;
    if (first + kChains <= count) return Multiply<kChains>(context, first);
    for (int64_t row = first; row < count; ++row) Multiply<1>(context, row);
  }
};

/// For rows that are interleaved.
template <class T>
struct MultiplyStrip {
  int64_t length, inner;

  void Run(const TaskContext& context, int64_t number) const {
    const Strip strip(number, inner);
    const T* values = context.buffer<T>(0) + strip.outer * length * inner + strip.first;
    std::array<T, Strip::kWidth> products;
    std::fill_n(products.begin(), strip.width, 1);
    // Several rows at once keep more loads under way. They still meet each product in order.
    WithWideVectors([&, step = inner, width = strip.width] {
      int64_t i = 0;
      for (; i + kChains <= length; i += kChains) {
        for (int64_t j = 0; j < width; ++j) {
          T product = products[j];
          for (int64_t k = 0; k < kChains; ++k) product *= values[(i + k) * step + j];
          products[j] = product;
        }
      }
      for (; i < length; ++i) {
        for (int64_t j = 0; j < width; ++j) products[j] *= values[i * step + j];
      }
    });
    std::copy_n(products.begin(), strip.width,
                context.buffer<T>(1) + strip.outer * inner + strip.first);
  }
};

template <template <class> class Task>
runtime::PhaseFunction ForFloatsOf(Type type) {
  return type.bytes() == 4 ? RunTasks<Task<float>> : RunTasks<Task<double>>;
}

}  // namespace

Launches LaunchesOf(const OrderedProduct& product) {
  const Rows& rows = product.rows;
  const Dim work = 8 * rows.elements();
  if (rows.inner == 1) {
    return {{.function = ForFloatsOf<MultiplyRows>(product.type),
             .tasks = ir::CeilDiv(rows.outer, kChains),
             .work = work,
             .sizes = {rows.outer, rows.length}}};
  }
  return {{.function = ForFloatsOf<MultiplyStrip>(product.type),
           .tasks = Strip::CountIn(rows),
           .work = work,
           .sizes = {rows.length, rows.inner}}};
}

}  // namespace cinn::backend::cpu
