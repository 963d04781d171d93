// Checks the index, and then applies the updates to the result, which starts as the operand. One
// task takes all those of a row, in order.
#include <array>

#include "cinn/backend/cpu/routines/combining.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"

namespace cinn::backend::cpu {
namespace {

enum Buffer : uint8_t { kOperand, kUpdates, kIndex, kResult };

/// A single task, so that the error names the first bad index.
struct CheckIndex {
  int64_t length, updates;

  void Run(const TaskContext& context, int64_t /*number*/) const {
    const std::span index(context.buffer<int64_t>(kIndex), updates);
    // This first pass has no branch, and so gets vectors. A bad position sets the sign bit.
    const uint64_t signs = WithWideVectors([index, end = length] {
      uint64_t all = 0;
      for (const uint64_t position : index) all |= (position + end) | (end - 1 - position);
      return all;
    });
    if (signs >> 63 == 0) return;
    for (const int64_t position : index) {
      if (position < -length || position >= length)
        return context.Fail(ir::Check::kScatter, position, length);
    }
  }
};

template <class T, class Combine>
struct UpdateStrip {
  int64_t length, inner, updates;

  /// A histogram is such a row, and spends its time in this loop.
  void UpdateRow(const TaskContext& context, int64_t row) const {
    const int64_t end = length;  // A store to the row could change the members.
    const int64_t count = updates;
    const int64_t* const index = context.buffer<int64_t>(kIndex);
    const T* const from = context.buffer<T>(kUpdates) + row * count;
    T* const to = context.buffer<T>(kResult) + row * end;
    const auto element = [=](int64_t i) { return to + index[i] + (end & index[i] >> 63); };
    // A load may have to wait for the addresses of the stores before it, so a batch loads first.
    constexpr int kBatch = 8;
    int64_t i = 0;
    for (; i + kBatch <= count; i += kBatch) {
      std::array<T*, kBatch> elements;
      for (int j = 0; j < kBatch; ++j) elements[j] = element(i + j);
      for (int j = 0; j < kBatch; ++j) *elements[j] = Combine()(*elements[j], from[i + j]);
    }
    for (; i < count; ++i) *element(i) = Combine()(*element(i), from[i]);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const Strip strip(number, inner);
    const int64_t* const index = context.buffer<int64_t>(kIndex);
    if (inner == 1) return UpdateRow(context, strip.outer);
    for (int64_t i = 0; i < updates; ++i) {
      const int64_t position = index[i] < 0 ? index[i] + length : index[i];
      const T* const from =
          context.buffer<T>(kUpdates) + (strip.outer * updates + i) * inner + strip.first;
      T* const to =
          context.buffer<T>(kResult) + (strip.outer * length + position) * inner + strip.first;
      for (int64_t j = 0; j < strip.width; ++j) to[j] = Combine()(to[j], from[j]);
    }
  }
};

struct Replace {
  template <class T>
  T operator()(T /*old*/, T value) const {
    return value;
  }
};

template <class T>
using AssignStrip = UpdateStrip<T, Replace>;

}  // namespace

Launches LaunchesOf(const Scatter& scatter) {
  const Rows& rows = scatter.rows;
  return {{.function = RunTasks<CheckIndex>, .tasks = 1, .sizes = {rows.length, scatter.updates}},
          {.function = scatter.combiner ? ForCombining<UpdateStrip>(*scatter.combiner, scatter.type)
                                        : ForBitsOf<AssignStrip>(scatter.type),
           .tasks = Strip::CountIn(rows),
           .work = 20 * rows.count() * scatter.updates,
           .sizes = {rows.length, rows.inner, scatter.updates}}};
}

}  // namespace cinn::backend::cpu
