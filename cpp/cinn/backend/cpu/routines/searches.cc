// Binary searches, many at a time.
#include <array>
#include <limits>

#include "cinn/backend/cpu/routines/routines.h"

namespace cinn::backend::cpu {
namespace {

/// The values of a task. If they lie between their first and their last, as sorted ones do, only
/// that part of the row is searched.
constexpr int64_t kValuesPerTask = 128;
/// So many searches take their steps in turn, so that their loads overlap.
constexpr int kInterleaved = 8;

template <class T, bool kRight>
struct SearchValues {
  int64_t length, values;

  static bool Precedes(T element, T value) { return kRight ? element <= value : element < value; }

  /// Each result is from `begin` to `end`. No branch depends on an element.
  template <int kCount>
  static void Search(const T* row, int64_t begin, int64_t end, const T* from, int64_t* to) {
    std::array<int64_t, kCount> found;
    found.fill(begin);
    for (int64_t choices = end - begin + 1; choices > 1; choices -= choices / 2) {
      const int64_t half = choices / 2;
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i)
        found[i] += half & -static_cast<int64_t>(Precedes(row[found[i] + half - 1], from[i]));
    }
    std::ranges::copy(found, to);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const int64_t tasks_in_row = (values + kValuesPerTask - 1) / kValuesPerTask;
    const int64_t first = number % tasks_in_row * kValuesPerTask;
    const int64_t count = std::min(kValuesPerTask, values - first);
    const T* const row = context.buffer<T>(0) + number / tasks_in_row * length;
    const T* const from = context.buffer<T>(1) + number / tasks_in_row * values + first;
    int64_t* const to = context.buffer<int64_t>(2) + number / tasks_in_row * values + first;

    const std::array<T, 2> ends = {std::min(from[0], from[count - 1]),
                                   std::max(from[0], from[count - 1])};
    const bool are_between = std::all_of(
        from, from + count, [&](T value) { return ends[0] <= value && value <= ends[1]; });
    std::array<int64_t, 2> range = {0, length};
    if (are_between) Search<2>(row, 0, length, ends.data(), range.data());
    // Only a row that is not in order can have them the other way round.
    const auto [begin, end] = std::minmax(range[0], range[1]);
    int64_t i = 0;
    for (; i + kInterleaved <= count; i += kInterleaved)
      Search<kInterleaved>(row, begin, end, from + i, to + i);
    for (; i < count; ++i) Search<1>(row, begin, end, from + i, to + i);
    if (std::numeric_limits<T>::has_quiet_NaN && !are_between) PlaceNans(row, from, count, to);
  }

  void PlaceNans(const T* row, const T* from, int64_t count, int64_t* to) const {
    const auto is_number = [](T x) { return x == x; };  // NOLINT(misc-redundant-expression)
    for (int64_t i = 0; i < count; ++i) {
      if (is_number(from[i])) continue;
      to[i] = kRight ? length : std::partition_point(row, row + length, is_number) - row;
    }
  }
};

template <class T>
runtime::PhaseFunction SearchIn(bool right) {
  return right ? RunTasks<SearchValues<T, true>> : RunTasks<SearchValues<T, false>>;
}

runtime::PhaseFunction FunctionFor(const Search& search) {
  const bool is_wide = search.type.bytes() == 8;
  if (search.type.is_float()) return (is_wide ? SearchIn<double> : SearchIn<float>)(search.right);
  if (search.type.is_int()) return (is_wide ? SearchIn<int64_t> : SearchIn<int32_t>)(search.right);
  return (is_wide ? SearchIn<uint64_t> : SearchIn<uint32_t>)(search.right);
}

}  // namespace

Launches LaunchesOf(const Search& search) {
  return {{.function = FunctionFor(search),
           .tasks = search.rows * ir::CeilDiv(search.values, kValuesPerTask),
           .work = 100 * search.rows * search.values,
           .sizes = {search.length, search.values}}};
}

}  // namespace cinn::backend::cpu
