// Running results by chunks: each chunk is reduced, those totals are scanned in the same way, and
// each chunk then starts from the total of those before it. A product of floats is one chunk, since
// it must keep the order of its elements.
#include "cinn/backend/cuda/emit/expressions.h"
#include "cinn/backend/cuda/routines/routines.h"

namespace cinn::backend::cuda {
namespace {

constexpr int64_t kChunk = 32;
/// The last level has one chunk for each row, which is short unless a row has over 2**25 elements.
constexpr int kLevels = 5;

constexpr std::string_view kChunkOfThread = R"(
// Threads count through [outer, chunks, inner], as do the temporaries that have a total for each chunk.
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

constexpr std::string_view kReduceChunks = R"(, Total* totals, int64 count,
    int64 length, int64 inner, int64 chunks, int64 reverse) {
  const int64 thread = thread_number();
  if (thread >= count) return;
  const Chunk chunk(thread, length, inner, chunks, reverse);
  Total total = start();
  for (int64 i = 0; i < chunk.size; ++i) total = combine(total, values[chunk.start + i * chunk.step]);
  totals[thread] = total;
}
)";

constexpr std::string_view kScanChunks = R"(, const Total* running, int64 count,
    int64 length, int64 inner, int64 chunks, int64 reverse, int64 exclusive) {
  const int64 thread = thread_number();
  if (thread >= count) return;
  const Chunk chunk(thread, length, inner, chunks, reverse);
  Total total = chunk.is_first ? start() : running[thread - inner];
  for (int64 i = 0, at = chunk.start; i < chunk.size; ++i, at += chunk.step) {
    const Total before = total;
    total = combine(total, values[at]);
    results[at] = exclusive ? before : total;
  }
}
)";

std::string ElementType(const Scan& scan) {
  return TypeName(scan.type.is_float() ? scan.type : scan.running_type());
}

/// Defines what both kinds of launch use.
void DefineChunks(RoutineWriter& out, const Scan& scan) {
  const Type total = scan.running_type();
  out.DefineType("Total", total);
  out.Define(Str("__device__ __forceinline__ Total start() { return ",
                 ConstantText(scan.start()).code, "; }\n"));
  out.Define(Str("__device__ __forceinline__ Total combine(Total a, Total b) { return ",
                 BinaryText(out.prelude(), scan.combiner, total, {"a"}, {"b"}).code, "; }\n"));
  out.Define(Str("constexpr int64 kChunk = ", kChunk, ";\n", kChunkOfThread));
}

void ReduceChunks(RoutineWriter& out, const Scan& scan, int values, int totals, const Dim& chunks,
                  const Dim& is_needed) {
  const std::string function = Str("reduce_chunks_", ElementType(scan));
  out.DefineFunction(function, Str("(\n    const ", ElementType(scan), "* values", kReduceChunks));
  out.AddLaunchForEach(is_needed * scan.rows.count() * chunks, "chunk",
                       {.function = function,
                        .buffers = {values, totals},
                        .sizes = {scan.rows.length, scan.rows.inner, chunks, scan.reverse}});
}

/// `is_needed` is 0 in a call in which the level below has only one chunk.
void WriteLevel(RoutineWriter& out, const Scan& scan, int values, int results, int level,
                const Dim& is_needed) {
  const auto& [outer, length, inner] = scan.rows;
  const bool keeps_order = scan.combiner == ir::IrNodeTy::Mul && scan.type.is_float();
  const Dim chunks = keeps_order || level + 1 == kLevels ? 1 : ir::CeilDiv(length, kChunk);
  const Dim count = outer * chunks * inner;
  int running = values;  // A first chunk does not read it.
  if (const Dim has_several = Exceeds(chunks, 1); has_several != 0) {
    running = out.AddTemporary(scan.running_type(), count);
    ReduceChunks(out, scan, values, running, chunks, has_several);
    WriteLevel(out,
               {.type = scan.running_type(),
                .rows = {outer, chunks, inner},
                .combiner = scan.combiner,
                .in_float64 = scan.in_float64},
               running, running, level + 1, has_several);
  }
  const std::string type = ElementType(scan);
  const std::string function = Str("scan_chunks_", type);
  out.DefineFunction(function,
                     Str("(\n    const ", type, "* values, ", type, "* results", kScanChunks));
  out.AddLaunchForEach(is_needed * count, "chunk",
                       {.function = function,
                        .buffers = {values, results, running},
                        .sizes = {length, inner, chunks, scan.reverse, scan.exclusive}});
}

}  // namespace

void Write(RoutineWriter& out, const Scan& scan, int values, int results) {
  DefineChunks(out, scan);
  WriteLevel(out, scan, values, results, /*level=*/0, /*is_needed=*/1);
}

void Write(RoutineWriter& out, const Scan& scan) { Write(out, scan, /*values=*/0, /*results=*/1); }

void Write(RoutineWriter& out, const OrderedProduct& product) {
  const Scan scan{.type = product.type,
                  .rows = product.rows,
                  .combiner = ir::IrNodeTy::Mul,
                  .in_float64 = false};
  DefineChunks(out, scan);
  ReduceChunks(out, scan, /*values=*/0, /*totals=*/1, /*chunks=*/1, /*is_needed=*/1);
}

}  // namespace cinn::backend::cuda
