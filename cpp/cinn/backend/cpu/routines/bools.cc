// Finds and counts true elements, many bytes at a time. Any byte but 0 is true.
#include <array>
#include <bit>

#include "cinn/backend/cpu/routines/routines.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::backend::cpu {
namespace {

using Bools = std::span<const uint8_t>;

constexpr uint64_t kLowBits = 0x0101'0101'0101'0101;

/// Eight bools, each as a byte of 0 or 1.
uint64_t WordAt(const uint8_t* bools) {
  uint64_t word = 0;
  std::memcpy(&word, bools, sizeof word);
  constexpr uint64_t kBelowTop = 0x7f * kLowBits;
  return (((word & kBelowTop) + kBelowTop) | word) >> 7 & kLowBits;
}

int64_t FirstTrue(Bools row) {
  static constexpr std::array<uint8_t, 2048> kZeros{};
  size_t at = 0;
  for (; at + 8 <= row.size(); at += 8) {
    if (const uint64_t word = WordAt(&row[at]); word != 0) return at + std::countr_zero(word) / 8;
    // The C library compares with the widest vectors that the processor has.
    for (size_t block = at == 0 ? kZeros.size() : 0; block >= 32; block /= 4) {
      while (at + block + 8 <= row.size() && std::memcmp(&row[at + 8], kZeros.data(), block) == 0)
        at += block;
    }
  }
  while (at < row.size() && row[at] == 0) ++at;
  return at;
}

int64_t FirstFalse(Bools row) {
  const void* const found = row.empty() ? nullptr : std::memchr(row.data(), 0, row.size());
  return found == nullptr ? std::ssize(row) : static_cast<const uint8_t*>(found) - row.data();
}

int64_t CountTrue(Bools row) {
  // The count of a block fits a byte, so that each byte of a vector counts for itself.
  constexpr size_t kBlock = 240;
  int64_t count = 0;
  for (size_t at = 0; at < row.size(); at += kBlock) {
    uint8_t in_block = 0;
#pragma GCC unroll 4
    for (const uint8_t byte : row.subspan(at, std::min(kBlock, row.size() - at)))
      in_block += std::min<uint8_t>(byte, 1);
    count += in_block;
  }
  return count;
}

template <int64_t (*kAnswer)(Bools)>
struct QueryRow {
  int64_t length;

  void Run(const TaskContext& context, int64_t number) const {
    context.buffer<int64_t>(1)[number] =
        kAnswer(Bools(context.buffer<uint8_t>(0) + number * length, length));
  }
};

/// For each set of eight bits, the numbers of those that are set.
constexpr auto kSetBits = [] {
  std::array<std::array<int64_t, 8>, 256> numbers{};
  for (int set = 0; set < 256; ++set) {
    for (int bit = 0, next = 0; bit < 8; ++bit) {
      if ((set >> bit & 1) != 0) numbers[set][next++] = bit;
    }
  }
  return numbers;
}();

/// Fills `positions` with those of the true elements of `mask` from `at` on, and then with zeros.
void WritePositions(Bools mask, int64_t at, std::span<int64_t> positions) {
  constexpr uint64_t kGatherBits = 0x0102'0408'1020'4080;
  constexpr int64_t kBlock = 64;
  int64_t* next = positions.data();
  int64_t* const end = next + positions.size();
  while (at + kBlock <= std::ssize(mask) && end - next >= kBlock) {
    // The loads come first, since each would wait for the address of a store before it.
    std::array<uint64_t, kBlock / 8> words;
    uint64_t any = 0;
    for (size_t i = 0; i < words.size(); ++i) any |= words[i] = WordAt(&mask[at + 8 * i]);
    if (any == 0) {
      at += kBlock;
      continue;
    }
    // Each word writes eight positions, and the next overwrites those that were not true.
#pragma GCC unroll 8
    for (const uint64_t word : words) {
      const std::array<int64_t, 8>& numbers = kSetBits[word * kGatherBits >> 56];
      for (int i = 0; i < 8; ++i) next[i] = at + numbers[i];
      next += word * kLowBits >> 56;
      at += 8;
    }
  }
  for (; next < end; ++at) {
    at += FirstTrue(mask.subspan(at));
    if (at == std::ssize(mask)) break;
    *next++ = at;
  }
  std::fill(next, end, 0);
}

void FillPositions(Bools mask, int64_t at, std::span<int64_t> positions) {
  WithWideVectors([=] { WritePositions(mask, at, positions); });
}

struct FindPositions {
  static constexpr int64_t kShortestPiece = 1 << 17;
  static constexpr int64_t kMostPieces = 64;

  int64_t length, count;

  void Run(const TaskContext& context, int64_t /*number*/) const {
    const Bools mask(context.buffer<uint8_t>(0), length);
    const std::span positions(context.buffer<int64_t>(1), count);
    const int threads = runtime::NumThreads();
    const int64_t pieces = std::min(length / kShortestPiece, kMostPieces);
    if (threads == 1 || pieces < 2) return FillPositions(mask, 0, positions);
    const auto start = [&](int64_t piece) { return length * piece / pieces; };
    std::array<int64_t, kMostPieces + 1> before{};
    runtime::ParallelFor(pieces - 1, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i)
        before[i + 1] = CountTrue(mask.first(start(i + 1)).subspan(start(i)));
    });
    before[pieces] = count;
    for (int64_t i = 1; i < pieces; ++i) before[i] = std::min(before[i - 1] + before[i], count);
    runtime::ParallelFor(pieces, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
      FillPositions(mask, start(begin), positions.first(before[end]).subspan(before[begin]));
    });
  }
};

}  // namespace

Launches LaunchesOf(const BoolQuery& query) {
  // By BoolQuery::Kind.
  constexpr std::array kFunctions = {RunTasks<QueryRow<FirstTrue>>, RunTasks<QueryRow<FirstFalse>>,
                                     RunTasks<QueryRow<CountTrue>>};
  return {{.function = kFunctions.at(static_cast<size_t>(query.kind)),
           .tasks = query.rows,
           .work = query.rows * (100 + ir::FloorDiv(query.length, 4)),
           .sizes = {query.length}}};
}

Launches LaunchesOf(const TruePositions& positions) {
  return {{.function = RunTasks<FindPositions>,
           .tasks = Exceeds(positions.count, 0),
           .work = 5 * positions.length,
           .sizes = {positions.length, positions.count}}};
}

}  // namespace cinn::backend::cpu
