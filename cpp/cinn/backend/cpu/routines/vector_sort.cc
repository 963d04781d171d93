// Elements become integer keys, which quicksort.h puts in order. Where positions are wanted, each
// goes into the low bits of its key, which also makes the sort stable.
#include "cinn/backend/cpu/routines/vector_sort.h"

#include <array>
#include <bit>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/backend/cpu/routines/quicksort.h"
#include "cinn/backend/cpu/routines/sort_keys.h"
#include "cinn/backend/cpu/routines/wide_vectors.h"
#include "cinn/runtime/thread_pool.h"

namespace cinn::backend::cpu {

#ifdef __x86_64__

namespace {

/// A task takes this many neighbouring rows that are not contiguous, to use whole cache lines.
constexpr int64_t kStripWidth = 16;
/// With more places than this, a selection saves little over a sort.
constexpr int64_t kMostPlaces = 32;
constexpr int64_t kChunk = 1 << 15;

/// Calls `body(begin, end)` for ranges that cover `count`, on several threads if it is large.
template <class Body>
void ForRanges(int64_t count, const Body& body) {
  const auto run = [&](int64_t begin, int64_t end) { InlinedWithAvx2([=] { body(begin, end); }); };
  if (count < 2 * kChunk) return run(0, count);
  runtime::ParallelFor((count + kChunk - 1) / kChunk, runtime::NumThreads(),
                       [&](int64_t begin, int64_t end, int /*thread*/) {
                         run(begin * kChunk, std::min(end * kChunk, count));
                       });
}

/// The order that is asked of each row: that of a sort, or only a partition.
class Order {
 public:
  /// A `count` of -1 asks for a sort.
  Order(const TaskContext& context, int64_t count, int64_t length)
      : count_(count > kMostPlaces ? -1 : count) {
    if (is_sort()) return;
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t place = context.buffer<int64_t>(1)[i];
      places_[i] = place < 0 ? place + length : place;
    }
    std::sort(places_.begin(), places_.begin() + count_);
  }

  bool is_sort() const { return count_ < 0; }
  std::span<const int64_t> places() const { return std::span(places_).first(count_); }

  template <class Key>
  void Apply(std::span<Key> keys, Key ignored = 0) const {
    is_sort() ? avx2::SortKeys(keys) : avx2::SelectKeys(keys, places(), ignored);
  }

 private:
  int64_t count_;
  std::array<int64_t, kMostPlaces> places_;
};

/// Where zeros or NaNs differ in their bits, this gives them the order that they have in `row`.
template <class Key>
void RestoreTies(std::span<Key> keys, const Key* row, int64_t step, const KeyCoding<Key>& coding) {
  for (const Key tied : {Key{0}, coding.kHighest}) {
    const auto rank = [&](Key key) { return coding.KeyOf(coding.Canonical(coding.BitsOf(key))); };
    const auto run = std::ranges::equal_range(keys, coding.KeyOf(tied), {}, rank);
    if (run.empty() || run.front() == run.back()) continue;
    auto next = run.begin();
    for (int64_t i = 0; i < std::ssize(keys) && next != run.end(); ++i) {
      if (coding.Canonical(row[i * step]) == tied) *next++ = coding.KeyOf(row[i * step]);
    }
  }
}

/// The rows of a task, one after another. Their elements in memory are `inner` apart.
struct Bundle {
  Bundle(int64_t number, int64_t length, int64_t inner) : length(length), inner(inner) {
    const int64_t strips = (inner + kStripWidth - 1) / kStripWidth;
    const int64_t column = inner == 1 ? 0 : number % strips * kStripWidth;
    start = (inner == 1 ? number : number / strips) * length * inner + column;
    width = std::min(kStripWidth, inner - column);
  }

  /// Calls `visit(offset in memory, offset among the rows, position in the row)` for each element.
  /// `memory` is the array that the first of these is for.
  template <class T, class Visit>
  void ForEach(const T* memory, Visit visit) const {
    ForRanges(length, [*this, memory, visit](int64_t begin, int64_t end) {
      if (inner == 1) {
        for (int64_t i = begin; i < end; ++i) visit(start + i, i, i);
        return;
      }
      for (int64_t i = begin; i < end; ++i) {
        // The hardware does not foresee steps that leave a page.
        constexpr int64_t kAhead = 12;
        const T* const later = memory + start + std::min(i + kAhead, length - 1) * inner;
        for (const int64_t j : {int64_t{0}, width / 2, width - 1}) __builtin_prefetch(later + j);
        for (int64_t j = 0; j < width; ++j) visit(start + i * inner + j, j * pitch() + i, i);
      }
    });
  }

  /// Rows that started a power of two apart would compete for one set of the cache.
  int64_t pitch() const { return length + kStripWidth; }

  int64_t length, inner, start, width;
};

template <class Key>
struct SortValues {
  int64_t length, inner, sign_bit, ceiling, flipped_bits, places, results;

  void Run(const TaskContext& context, int64_t number) const {
    const Bundle rows(number, length, inner);
    const Order order(context, places, length);
    const KeyCoding<Key> coding(sign_bit, ceiling, flipped_bits);
    const Key* const from = context.buffer<Key>(0);
    Key* const to = context.buffer<Key>(places < 0 ? 1 : 2);
    Key* const keys = inner == 1 ? to + rows.start : static_cast<Key*>(context.scratch);
    rows.ForEach(from,
                 [=](int64_t at, int64_t own, int64_t) { keys[own] = coding.KeyOf(from[at]); });
    for (int64_t j = 0; j < rows.width; ++j) {
      const std::span row(keys + j * rows.pitch(), length);
      order.Apply(row);
      if (order.is_sort() && coding.magnitude != 0 && MayHaveTies(row, coding))
        RestoreTies(row, from + rows.start + j, inner, coding);
    }
    if (inner != 1) {
      rows.ForEach(to,
                   [=](int64_t at, int64_t own, int64_t) { to[at] = coding.BitsOf(keys[own]); });
    } else if (!coding.is_identity()) {
      rows.ForEach(to, [=](int64_t, int64_t, int64_t i) { keys[i] = coding.BitsOf(keys[i]); });
    }
  }

  /// Whether the sorted keys hold -0 or NaN. The search has no branch to mispredict.
  static bool MayHaveTies(std::span<const Key> keys, const KeyCoding<Key>& coding) {
    const Key negative_zero = coding.KeyOf(coding.kLowest);
    const Key* last_at_most = keys.data();
    for (size_t count = keys.size(); count > 1; count -= count / 2)
      last_at_most += count / 2 * (last_at_most[count / 2] <= negative_zero);
    const Key largest = coding.BitsOf(coding.flipped == 0 ? keys.back() : keys.front());
    return *last_at_most == negative_zero || (largest & coding.magnitude) > coding.infinity;
  }
};

template <class Key>
struct SortPositions {
  int64_t length, inner, sign_bit, ceiling, flipped_bits, places, results;

  int position_bits() const { return std::bit_width(static_cast<uint64_t>(length)); }

  /// Keeps as many high bits of each key's distance from the lowest as leave room for the position.
  /// Gives the number of low bits that it drops.
  int Pack(std::span<int64_t> keys) const {
    using Range = std::pair<int64_t, int64_t>;
    const auto find_range = [keys] {
      Range range(keys[0], keys[0]);
      for (const int64_t key : keys)
        range = {std::min(range.first, key), std::max(range.second, key)};
      return range;
    };
    const Range range = sizeof(Key) == 8 ? InlinedWithAvx2(find_range)
                                         : Range(KeyCoding<Key>::kLowest, KeyCoding<Key>::kHighest);
    const int64_t lowest = range.first;
    const int bits = position_bits();
    const int needed = std::bit_width(static_cast<uint64_t>(range.second) - lowest);
    const int dropped = std::max(needed + bits - 63, 0);
    ForRanges(length, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        keys[i] = (static_cast<uint64_t>(keys[i]) - lowest) >> dropped << bits | i;
    });
    return dropped;
  }

  /// Sorts the run of entries around `place` whose kept bits are equal. Gives its end.
  int64_t Refine(std::span<int64_t> entries, int64_t place, const auto& key_at) const {
    const int bits = position_bits();
    const auto is_tied = [&](int64_t i) { return (entries[i] ^ entries[place]) >> bits == 0; };
    int64_t begin = place;
    int64_t end = place + 1;
    while (begin > 0 && is_tied(begin - 1)) --begin;
    while (end < length && is_tied(end)) ++end;
    const std::span run = entries.subspan(begin, end - begin);
    // The keys of a run are less than 2**32 apart, so their differences fit beside the positions.
    const int64_t mask = (int64_t{1} << bits) - 1;
    const int64_t kept = run[0] & ~mask;
    const int64_t some_key = key_at(run[0] & mask);
    for (int64_t& entry : run) entry = (key_at(entry & mask) - some_key) << bits | (entry & mask);
    if (!std::ranges::is_sorted(run)) avx2::SortKeys(run);
    for (int64_t& entry : run) entry = kept | (entry & mask);
    return end;
  }

  void Arrange(std::span<int64_t> entries, const Order& order, const auto& key_at) const {
    const int64_t mask = (int64_t{1} << position_bits()) - 1;
    const bool is_exact = Pack(entries) == 0;
    order.Apply(entries, is_exact ? 0 : mask);
    if (is_exact) return;
    int64_t next = 0;
    if (!order.is_sort()) {
      for (const int64_t place : order.places()) {
        if (place >= next && place < length) next = Refine(entries, place, key_at);
      }
      return;
    }
    while (next + 1 < length)
      next = (entries[next] ^ entries[next + 1]) > mask ? next + 1 : Refine(entries, next, key_at);
  }

  void Run(const TaskContext& context, int64_t number) const {
    const Bundle rows(number, length, inner);
    const Order order(context, places, length);
    const KeyCoding<Key> coding(sign_bit, ceiling, flipped_bits);
    const Key* const from = context.buffer<Key>(0);
    const auto key_of = [=](int64_t at) -> int64_t {
      return coding.KeyOf(coding.Canonical(from[at]));
    };
    const bool has_ranks = static_cast<Sort::Results>(results) == Sort::Results::kPositionsAndRanks;
    int64_t* const entries = inner == 1 && !has_ranks ? context.buffer<int64_t>(2) + rows.start
                                                      : static_cast<int64_t*>(context.scratch);
    rows.ForEach(from, [=](int64_t at, int64_t own, int64_t) { entries[own] = key_of(at); });
    for (int64_t j = 0; j < rows.width; ++j) {
      Arrange({entries + j * rows.pitch(), static_cast<size_t>(length)}, order,
              [&](int64_t position) { return key_of(rows.start + j + position * inner); });
    }
    const int64_t mask = (int64_t{1} << position_bits()) - 1;
    if (!has_ranks) {
      int64_t* const to = context.buffer<int64_t>(2);
      return rows.ForEach(to,
                          [=](int64_t at, int64_t own, int64_t) { to[at] = entries[own] & mask; });
    }
    int32_t* const positions = context.buffer<int32_t>(1);
    int32_t* const ranks = context.buffer<int32_t>(2);
    rows.ForEach(positions, [=, step = inner](int64_t at, int64_t own, int64_t i) {
      const int64_t position = entries[own] & mask;
      positions[at] = static_cast<int32_t>(position);
      ranks[at + (position - i) * step] = static_cast<int32_t>(i);
    });
  }
};

template <template <class> class Task>
runtime::PhaseFunction ForKeysOf(Type type) {
  return type.bytes() == 4 ? RunTasks<Task<int32_t>> : RunTasks<Task<int64_t>>;
}

}  // namespace

std::optional<Launches> VectorSortOf(const Sort& sort) {
  if (sort.type.bytes() < 4 || sort.results == Sort::Results::kValuesAndPositions ||
      ChosenProcessor().features.find("+avx2") == std::string::npos)
    return {};
  const Rows& rows = sort.rows;
  const bool has_values = sort.results == Sort::Results::kValues;
  const Dim buffered =
      sort.results == Sort::Results::kPositionsAndRanks ? 1 : Exceeds(rows.inner, 1);
  const Dim entries = buffered * ir::Min(rows.inner, kStripWidth) * (rows.length + kStripWidth);
  return Launches{
      {.function =
           has_values ? ForKeysOf<SortValues>(sort.type) : ForKeysOf<SortPositions>(sort.type),
       .tasks = rows.outer * ir::CeilDiv(rows.inner, kStripWidth) * Exceeds(rows.length, 0),
       .scratch_bytes = InCacheLines(entries * (has_values ? sort.type.bytes() : 8)),
       .work = (sort.places ? 40 : 100) * rows.elements(),
       .sizes = {rows.length, rows.inner, sort.sign_bit(), sort.ceiling(), sort.flipped_bits(),
                 sort.places.value_or(-1), static_cast<int>(sort.results)}}};
}

#else

std::optional<Launches> VectorSortOf(const Sort& /*sort*/) { return {}; }

#endif

}  // namespace cinn::backend::cpu
