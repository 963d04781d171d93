// A scatter as a gather: the index is sorted, and each element of the result looks up its own
// updates. So no two threads write one place, and sums are taken in the order of the index.
#include "cinn/backend/cuda/emit/expressions.h"
#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

enum Argument : uint8_t { kOperand, kUpdates, kIndex, kResult };

constexpr std::string_view kCheckIndex = R"((
    const int64* index, int64* targets, int64 count, int64 length, int64 code, uint64* failure) {
  const int64 i = thread_number();
  if (i >= count) return;
  const int64 target = index[i] < 0 ? index[i] + length : index[i];
  if (target < 0 || target >= length) rare_bad_index(index[i], code + length, failure);
  targets[i] = target;
}
)";

constexpr std::string_view kFirstAtLeast = R"(
__device__ __forceinline__ int64 first_at_least(int64 wanted, const int64* sorted, int64 count) {
  int64 first = 0;
  while (first < count) {
    const int64 middle = (first + count) / 2;
    if (sorted[middle] < wanted) first = middle + 1; else count = middle;
  }
  return first;
}
)";

constexpr std::string_view kApplyUpdates = R"((
    const Value* updates, const int64* targets, const int64* sources,
    Value* result, int64 count, int64 length, int64 inner, int64 update_count) {
  const int64 element = thread_number();
  if (element >= count) return;
  const int64 own = element / inner % length;
  const int64 row = element / inner / length * update_count * inner + element % inner;
  const int64 end = first_at_least(own + 1, targets, update_count);
  if (end == 0 || targets[end - 1] != own) return;
  Value value = result[element];
  for (int64 i = kCombines ? first_at_least(own, targets, end) : end - 1; i < end; ++i)
    value = combine(value, updates[row + sources[i] * inner]);
  result[element] = value;
}
)";

}  // namespace

void Write(RoutineWriter& out, const Scatter& scatter) {
  const auto& [type, rows, updates, combiner] = scatter;
  const int targets = out.AddTemporary(Int(64), updates);
  if (updates != 0) out.DefineFunction("check_index", kCheckIndex);
  out.AddLaunchForEach(updates, "position",
                       {.function = "check_index",
                        .buffers = {kIndex, targets},
                        .sizes = {rows.length, FailureCode(ir::Check::kScatter)},
                        .checks_indices = true});

  const int sorted = out.AddTemporary(Int(64), updates);
  const int sources = out.AddTemporary(Int(64), updates);
  Write(out, {Int(64), {1, updates, 1}, updates, false, Sort::Results::kValuesAndPositions},
        {targets, sorted, sources});

  const Type value = combiner ? type : UInt(8 * type.bytes());
  out.DefineType("Value", value);
  out.Define(Str("__device__ __forceinline__ Value combine(Value a, Value b) { return ",
                 combiner ? BinaryText(out.prelude(), *combiner, value, {"a"}, {"b"}).code : "b",
                 "; }\n"));
  out.Define(Str("constexpr bool kCombines = ", combiner.has_value(), ";\n", kFirstAtLeast));
  out.DefineFunction("apply_updates", kApplyUpdates);
  out.AddLaunchForEach(rows.elements(), "element",
                       {.function = "apply_updates",
                        .buffers = {kUpdates, sorted, sources, kResult},
                        .sizes = {rows.length, rows.inner, updates}});
}

}  // namespace cinn::backend::cuda
