// A radix sort of keys and positions, a row to a task. Where few elements are kept, only those that
// beat the best so far are sorted. It serves wherever the vector sort does not.
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/backend/cpu/routines/vector_sort.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"

namespace cinn::backend::cpu {
namespace {

/// Up to this many entries, an insertion sort costs less than the radix sort's tables.
constexpr size_t kShortRun = 40;
/// A selection collects at least so many candidates between one sort and the next.
constexpr int64_t kLeastCandidates = 4;
constexpr int64_t kBlock = 32;

template <class Key>
struct Entry {
  Key key;
  uint32_t position;
};

template <class Key>
void InsertionSort(std::span<Entry<Key>> entries) {
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry<Key> entry = entries[i];
    size_t place = i;
    for (; place > 0 && entry.key < entries[place - 1].key; --place)
      entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

/// A pass for each byte in which keys differ, from the lowest. The two arrays may change places.
template <class Key>
void StableSort(Entry<Key>*& entries, Entry<Key>*& spare, size_t count) {
  if (count <= kShortRun) return InsertionSort(std::span(entries, count));
  const auto byte = [](Key key, size_t number) { return static_cast<uint8_t>(key >> 8 * number); };
  std::array<std::array<uint32_t, 256>, sizeof(Key)> counts{};
  for (const Entry<Key>& entry : std::span(entries, count)) {
#pragma GCC unroll 8
    for (size_t pass = 0; pass < sizeof(Key); ++pass) ++counts[pass][byte(entry.key, pass)];
  }
  for (size_t pass = 0; pass < sizeof(Key); ++pass) {
    std::array<uint32_t, 256>& places = counts[pass];
    if (places[byte(entries[0].key, pass)] == count) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    Entry<Key>* const sorted = spare;
    for (const Entry<Key>& entry : std::span(entries, count))
      sorted[places[byte(entry.key, pass)]++] = entry;
    std::swap(entries, spare);
  }
}

template <class Bits>
struct SortRow {
  int64_t length, inner, kept, capacity, sign_bit, ceiling, flipped_bits, results, first_result;

  Bits KeyOf(Bits bits) const {
    const auto sign = static_cast<Bits>(sign_bit);
    if (static_cast<Bits>(~ceiling) == 0) return bits ^ sign ^ flipped_bits;
    const Bits magnitude = bits & ~sign;
    const Bits negative = -static_cast<Bits>(bits != magnitude);  // A mask, to spare a branch.
    const Bits key = sign + ((magnitude ^ negative) - negative);
    return (magnitude > static_cast<Bits>(ceiling) ? ~Bits{0} : key) ^ flipped_bits;
  }

  /// Most blocks of a long row have no key below `to_beat`, and vectors find that out quickly.
  int64_t PastWorseBlocks(const Bits* row, int64_t start, Bits to_beat) const {
    return WithWideVectors([=, *this]() mutable {
      for (; start + kBlock <= length; start += kBlock) {
        Bits better = 0;
#pragma GCC unroll 1
        for (int64_t i = 0; i < kBlock; ++i) better |= KeyOf(row[start + i]) < to_beat;
        if (better != 0) break;
      }
      return start;
    });
  }

  /// Gives the first `kept` entries in order. `entries` has room for twice the capacity.
  const Entry<Bits>* Select(const Bits* row, Entry<Bits>* entries) const {
    Entry<Bits>* spare = entries + capacity;
    uint32_t next = 0;
    for (; next < capacity; ++next) entries[next] = {KeyOf(row[next * inner]), next};
    StableSort(entries, spare, capacity);
    while (next < length) {
      const Bits to_beat = entries[kept - 1].key;
      int64_t count = kept;
      while (next < length && count < capacity) {
        if (inner == 1) next = PastWorseBlocks(row, next, to_beat);
        const int64_t end = std::min<int64_t>(length, next + kBlock);
        for (; next < end && count < capacity; ++next) {
          const Bits key = KeyOf(row[next * inner]);
          entries[count] = {key, next};
          count += key < to_beat;
        }
      }
      StableSort(entries, spare, count);
    }
    return entries;
  }

  void Run(const TaskContext& context, int64_t number) const {
    const int64_t outer = number / inner;
    const int64_t column = number % inner;
    const Bits* const row = context.buffer<Bits>(0) + outer * length * inner + column;
    const Entry<Bits>* const order = Select(row, static_cast<Entry<Bits>*>(context.scratch));
    const auto place = [&](int64_t i) { return (outer * kept + i) * inner + column; };
    const auto wanted = static_cast<Sort::Results>(results);
    for (int64_t i = 0; i < kept; ++i) {
      const int64_t position = order[i].position;
      if (wanted == Sort::Results::kPositionsAndRanks) {
        context.buffer<int32_t>(1)[place(i)] = position;
        context.buffer<int32_t>(2)[place(position)] = i;
        continue;
      }
      if (wanted != Sort::Results::kPositions)
        context.buffer<Bits>(first_result)[place(i)] = row[position * inner];
      if (wanted != Sort::Results::kValues) context.buffer<int64_t>(2)[place(i)] = position;
    }
  }
};

}  // namespace

Launches LaunchesOf(const Sort& sort) {
  if (std::optional<Launches> launches = VectorSortOf(sort)) return *std::move(launches);
  const Rows& rows = sort.rows;
  const Dim capacity = ir::Min(rows.length, sort.kept + ir::Max(sort.kept, kLeastCandidates));
  const int64_t entry_bytes =
      sort.type.bytes() == 8 ? sizeof(Entry<uint64_t>) : sizeof(Entry<uint32_t>);
  return {{.function = ForBitsOf<SortRow>(sort.type),
           .tasks = rows.count() * Exceeds(sort.kept, 0),
           .scratch_bytes = 2 * capacity * entry_bytes + kCacheLineBytes,  // Threads share no line.
           .work = rows.count() * (30 * rows.length + 300 * sort.kept),
           .sizes = {rows.length, rows.inner, sort.kept, capacity, sort.sign_bit(), sort.ceiling(),
                     sort.flipped_bits(), static_cast<int>(sort.results), sort.first_result()}}};
}

}  // namespace cinn::backend::cpu
