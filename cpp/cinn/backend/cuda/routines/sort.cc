// A merge sort of keys and positions, on all rows at once. Short runs are sorted by counting, and
// each further launch joins pairs of runs. A run never grows past the elements that are kept.
#include <array>

#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

constexpr int64_t kFirstRun = 32;
constexpr int64_t kLongestRow = int64_t{1} << 31;
/// The elements that a thread merges after one search.
constexpr int64_t kMergedByThread = 16;

constexpr std::string_view kKeyOf = R"(
// NaN is the largest, and -0 equals 0.
__device__ __forceinline__ Bits key_of(Bits bits) {
  if (kCeiling == Bits(-1)) return bits ^ kSignBit ^ kFlipped;
  const Bits magnitude = bits & ~kSignBit;
  const Bits key = bits == magnitude ? kSignBit + magnitude : kSignBit - magnitude;
  return (magnitude > kCeiling ? Bits(-1) : key) ^ kFlipped;
}
)";

constexpr std::string_view kSortRuns = R"((
    const Bits* values, Bits* keys, uint32* positions, int64 count, int64 length, int64 inner) {
  const int64 element = thread_number();
  if (element >= count) return;
  const int64 column = element % inner;
  const int64 own = element / inner % length;
  const int64 outer = element / inner / length;
  const Bits* const row = values + outer * length * inner + column;
  const Bits key = key_of(row[own * inner]);
  const int64 first = own - own % kFirstRun;
  int64 place = (outer * inner + column) * length + first;
  for (int64 i = first; i < least(first + kFirstRun, length); ++i) {
    const Bits other = key_of(row[i * inner]);
    place += other < key || (other == key && i < own);
  }
  keys[place] = key;
  positions[place] = uint32(own);
}
)";

constexpr std::string_view kMergeRuns = R"((
    Bits* keys, uint32* positions, int64 count, int64 from, int64 to, int64 length, int64 kept,
    int64 run, int64 pairs, int64 parts) {
  const int64 thread = thread_number();
  if (thread >= count) return;
  const int64 start = thread / parts % pairs * 2 * run;
  const int64 pair = thread / parts / pairs * length + start;
  const int64 a = from + pair, a_size = least(least(run, length - start), kept);
  const int64 b = a + run, b_size = least(least(run, length - least(start + run, length)), kept);
  const int64 first = thread % parts * kMergedByThread;
  const int64 last = least(first + kMergedByThread, least(a_size + b_size, kept));
  if (first >= last) return;
  // Of the elements that come before `first`, `i` are from the run at `a`, which wins ties.
  int64 i = first - least(first, b_size);
  for (int64 end = least(first, a_size); i < end;) {
    const int64 middle = (i + end) / 2;
    if (keys[a + middle] <= keys[b + first - 1 - middle]) i = middle + 1; else end = middle;
  }
  for (int64 place = first; place < last; ++place) {
    const int64 j = place - i;
    const bool takes_a = j >= b_size || (i < a_size && keys[a + i] <= keys[b + j]);
    const int64 source = takes_a ? a + i++ : b + j;
    keys[to + pair + place] = keys[source];
    positions[to + pair + place] = positions[source];
  }
}
)";

/// The end of the parameters of `write_results`, and the start of its body.
constexpr std::string_view kFindPosition = R"(,
    const uint32* order, int64 count, int64 from, int64 length, int64 inner, int64 kept) {
  const int64 element = thread_number();
  if (element >= count) return;
  const int64 column = element % inner;
  const int64 rank = element / inner % kept;
  const int64 outer = element / inner / kept;
  const int64 position = order[from + (outer * inner + column) * length + rank];
  const int64 origin = (outer * length + position) * inner + column;
)";

struct ResultsText {
  std::string_view parameters;
  std::string_view stores;
};

/// By Sort::Results.
constexpr auto kResults = std::to_array<ResultsText>({
    {"Bits* sorted", "sorted[element] = values[origin];"},
    {"int* positions, int* ranks",
     "positions[element] = int(position);\n  ranks[origin] = int(rank);"},
    {"Bits* sorted, int64* positions",
     "sorted[element] = values[origin];\n  positions[element] = position;"},
    {"int64* positions", "positions[element] = position;"},
});

void DefineFunctions(RoutineWriter& out, const Sort& sort) {
  out.DefineType("Bits", UInt(8 * sort.type.bytes()));
  out.Define(Str("constexpr Bits kSignBit = ", sort.sign_bit(), "u, kCeiling = ", sort.ceiling(),
                 "u, kFlipped = ", sort.flipped_bits(), "u;\n"));
  out.Define(Str("constexpr int64 kFirstRun = ", kFirstRun, ", kMergedByThread = ", kMergedByThread,
                 ";\n", kKeyOf));
  out.DefineFunction("sort_runs", kSortRuns);
  out.DefineFunction("merge_runs", kMergeRuns);
  const auto& [parameters, stores] = kResults.at(static_cast<size_t>(sort.results));
  out.DefineFunction("write_results", Str("(\n    const Bits* values, ", parameters, kFindPosition,
                                          "  ", stores, "\n}\n"));
}

}  // namespace

void Write(RoutineWriter& out, const Sort& sort, std::vector<int> buffers) {
  DefineFunctions(out, sort);
  const auto& [outer, length, inner] = sort.rows;
  // Merges go from one half of each temporary to the other.
  const Dim half = sort.rows.elements();
  const int keys = out.AddTemporary(UInt(8 * sort.type.bytes()), 2 * half);
  const int positions = out.AddTemporary(UInt(32), 2 * half);
  out.AddLaunchForEach(half, "element",
                       {.function = "sort_runs",
                        .buffers = {buffers[0], keys, positions},
                        .sizes = {length, inner}});

  Dim merges = 0;
  for (int64_t run = kFirstRun, side = 0; run < kLongestRow; run *= 2, side = 1 - side) {
    const Dim is_needed = Exceeds(length, run);
    const Dim pairs = ir::CeilDiv(length, 2 * run);
    const Dim parts = ir::CeilDiv(ir::Min(2 * run, sort.kept), kMergedByThread);
    out.AddLaunchForEach(
        is_needed * sort.rows.count() * pairs * parts, Str("part of two runs of ", run),
        {.function = "merge_runs",
         .buffers = {keys, positions},
         .sizes = {side * half, (1 - side) * half, length, sort.kept, run, pairs, parts}});
    merges += is_needed;
  }

  buffers.push_back(positions);
  out.AddLaunchForEach(outer * sort.kept * inner, "result",
                       {.function = "write_results",
                        .buffers = std::move(buffers),
                        .sizes = {ir::Mod(merges, 2) * half, length, inner, sort.kept}});
}

void Write(RoutineWriter& out, const Sort& sort) {
  using enum Sort::Results;
  const bool has_one = sort.results == kValues || sort.results == kPositions;
  Write(out, sort, has_one ? std::vector{0, sort.first_result()} : std::vector{0, 1, 2});
}

}  // namespace cinn::backend::cuda
