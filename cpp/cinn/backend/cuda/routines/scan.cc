// Running sums by chunks: each chunk is summed, those sums are scanned in the same way, and each
// chunk then starts from the sum of those before it. Floats are added in float64.
#include "cinn/backend/cuda/expressions.h"
#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

constexpr int64_t kChunk = 32;
/// The last level has one chunk for each row, which is short unless a row has over 2**25 elements.
constexpr int kLevels = 5;

constexpr std::string_view kChunkOfThread = R"(
// Threads count through [outer, chunks, inner], as do the tables that have a sum for each chunk.
struct Chunk {
  __device__ Chunk(int64 thread, int64 length, int64 inner, int64 chunks, int64 reverse) {
    const int64 skipped = thread / inner % chunks * kChunk;
    const int64 outer = thread / inner / chunks;
    is_first = skipped == 0;
    size = chunks == 1 ? length : least(kChunk, length - skipped);
    step = reverse ? -inner : inner;
    start = (outer * length + (reverse ? length - 1 - skipped : skipped)) * inner + thread % inner;
  }

  bool is_first;
  int64 size, step, start;
};
)";

// Each of these two follows the parameters whose type varies.

constexpr std::string_view kSumChunks = R"(, Sum* sums, int64 count,
    int64 length, int64 inner, int64 chunks, int64 reverse) {
  const int64 thread = thread_number();
  if (thread >= count) return;
  const Chunk chunk(thread, length, inner, chunks, reverse);
  Sum sum = -Sum(0);
  for (int64 i = 0; i < chunk.size; ++i) sum += values[chunk.start + i * chunk.step];
  sums[thread] = sum;
}
)";

constexpr std::string_view kScanChunks = R"(, const Sum* running, int64 count,
    int64 length, int64 inner, int64 chunks, int64 reverse, int64 exclusive) {
  const int64 thread = thread_number();
  if (thread >= count) return;
  const Chunk chunk(thread, length, inner, chunks, reverse);
  // Adding to -0 changes nothing, not even the sign of a zero.
  Sum sum = !chunk.is_first ? running[thread - inner] : exclusive ? Sum(0) : -Sum(0);
  for (int64 i = 0, at = chunk.start; i < chunk.size; ++i, at += chunk.step) {
    const Sum before = sum;
    sum += values[at];
    results[at] = exclusive ? before : sum;
  }
}
)";

/// Integers are unsigned, so that they wrap.
Type StoredAs(Type type) { return type.is_float() ? type : UInt(type.bits()); }
Type SumOf(Type type) { return type.is_float() ? Float(64) : StoredAs(type); }

/// `is_needed` is 0 in a call in which the level below has only one chunk.
void WriteLevel(RoutineWriter& out, const Scan& scan, int values, int results, int level,
                const Dim& is_needed) {
  const auto& [outer, length, inner] = scan.rows;
  const std::string type = TypeName(StoredAs(scan.type));
  const std::string operand = Str("(\n    const ", type, "* values");
  const Dim chunks = level + 1 == kLevels ? 1 : ir::CeilDiv(length, kChunk);
  const Dim count = outer * chunks * inner;
  int running = values;  // A first chunk does not read it.
  if (const Dim has_several = Exceeds(chunks, 1); has_several != 0) {
    running = out.AddTable(SumOf(scan.type), count);
    const std::string function = Str("sum_chunks_", type);
    out.DefineFunction(function, Str(operand, kSumChunks));
    out.AddLaunchForEach(has_several * count, "chunk",
                         {.function = function,
                          .buffers = {values, running},
                          .sizes = {length, inner, chunks, scan.reverse}});
    WriteLevel(out, {SumOf(scan.type), {outer, chunks, inner}}, running, running, level + 1,
               has_several);
  }
  const std::string function = Str("scan_chunks_", type);
  out.DefineFunction(function, Str(operand, ", ", type, "* results", kScanChunks));
  out.AddLaunchForEach(is_needed * count, "chunk",
                       {.function = function,
                        .buffers = {values, results, running},
                        .sizes = {length, inner, chunks, scan.reverse, scan.exclusive}});
}

}  // namespace

void Write(RoutineWriter& out, const Scan& scan) {
  out.DefineType("Sum", SumOf(scan.type));
  out.Define(Str("constexpr int64 kChunk = ", kChunk, ";\n", kChunkOfThread));
  WriteLevel(out, scan, /*values=*/0, /*results=*/1, /*level=*/0, /*is_needed=*/1);
}

}  // namespace cinn::backend::cuda
