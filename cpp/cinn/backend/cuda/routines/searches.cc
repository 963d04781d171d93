// Searches, with a thread for each value, or for each row or piece of bools.
#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

constexpr std::string_view kSearchSorted = R"((
    const Value* table, const Value* values, int64* places, int64 count, int64 length,
    int64 per_row) {
  const int64 i = thread_number();
  if (i >= count) return;
  const Value* const row = table + i / per_row * length;
  int64 first = 0;
  while (first < length) {
    const int64 middle = (first + length) / 2;
    const bool precedes =
        kRight ? !sorts_before(values[i], row[middle]) : sorts_before(row[middle], values[i]);
    if (precedes) first = middle + 1; else length = middle;
  }
  places[i] = first;
}
)";

constexpr std::string_view kSortsBefore = R"(
__device__ __forceinline__ bool sorts_before(Value a, Value b) {
  return a < b || (a == a && b != b);
}
)";

constexpr std::string_view kFindFirst = R"((
    const unsigned char* rows, int64* places, int64 count, int64 length, int64 value) {
  const int64 i = thread_number();
  if (i >= count) return;
  int64 place = 0;
  while (place < length && (rows[i * length + place] != 0) != (value != 0)) ++place;
  places[i] = place;
}
)";

/// The last row may be cut short by the `total`.
constexpr std::string_view kCountTrue = R"((
    const unsigned char* rows, uint64* counts, int64 count, int64 length, int64 total) {
  const int64 i = thread_number();
  if (i >= count) return;
  uint64 found = 0;
  for (int64 at = i * length; at < least((i + 1) * length, total); ++at) found += rows[at] != 0;
  counts[i] = found;
}
)";

constexpr std::string_view kWritePositions = R"((
    const unsigned char* mask, const uint64* running, int64* positions, int64 count, int64 piece,
    int64 length, int64 wanted) {
  const int64 i = thread_number();
  if (i >= count) return;
  const int64 end = least((i + 1) * piece, length);
  int64 next = i == 0 ? 0 : running[i - 1];
  for (int64 at = i * piece; at < end && next < wanted; ++at)
    if (mask[at] != 0) positions[next++] = at;
  if (i + 1 == count)
    while (next < wanted) positions[next++] = 0;
}
)";

void CountTrue(RoutineWriter& out, const Dim& rows, const Dim& length, const Dim& total,
               int counts) {
  out.DefineFunction("count_true", kCountTrue);
  out.AddLaunchForEach(
      rows, "row", {.function = "count_true", .buffers = {0, counts}, .sizes = {length, total}});
}

}  // namespace

void Write(RoutineWriter& out, const Search& search) {
  out.DefineType("Value", search.type);
  out.Define(Str("constexpr bool kRight = ", search.right, ";\n", kSortsBefore));
  out.DefineFunction("search_sorted", kSearchSorted);
  out.AddLaunchForEach(
      search.rows * search.values, "value",
      {.function = "search_sorted", .buffers = {0, 1, 2}, .sizes = {search.length, search.values}});
}

void Write(RoutineWriter& out, const BoolQuery& query) {
  const auto& [rows, length, kind] = query;
  if (kind == BoolQuery::Kind::kCountTrue) return CountTrue(out, rows, length, rows * length, 1);
  out.DefineFunction("find_first", kFindFirst);
  out.AddLaunchForEach(rows, "row",
                       {.function = "find_first",
                        .buffers = {0, 1},
                        .sizes = {length, kind == BoolQuery::Kind::kFirstTrue}});
}

void Write(RoutineWriter& out, const TruePositions& positions) {
  constexpr int64_t kPiece = 32;
  // The last piece may be empty, so that there always is one.
  const Dim pieces = ir::FloorDiv(positions.length, kPiece) + 1;
  const int counts = out.AddTemporary(UInt(64), pieces);
  CountTrue(out, pieces, kPiece, positions.length, counts);
  Write(out, Scan{UInt(64), {1, pieces, 1}, ir::IrNodeTy::Add}, counts, counts);
  out.DefineFunction("write_positions", kWritePositions);
  out.AddLaunchForEach(pieces, "piece of the mask",
                       {.function = "write_positions",
                        .buffers = {0, counts, 1},
                        .sizes = {kPiece, positions.length, positions.count}});
}

}  // namespace cinn::backend::cuda
