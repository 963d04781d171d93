// A quicksort that partitions a vector at a time, and leaves short runs to a sorting network.
#include "cinn/backend/cpu/routines/quicksort.h"

#include <algorithm>
#include <array>
#include <bit>

#include "cinn/backend/cpu/routines/sorting_network.h"
#include "cinn/runtime/thread_pool.h"

#ifdef __x86_64__

namespace cinn::backend::cpu::avx2 {
namespace {

constexpr int kNetworkVectors = 16;
template <class Key>
constexpr int64_t kShortRun = kNetworkVectors * Lanes<Key>::kCount;
/// From this many keys on, a pivot from a larger sample repays its cost.
constexpr int64_t kLongRun = 2048;
constexpr int64_t kSample = 64;
/// A partition reads so many vectors for each choice of an end, which is hard to predict.
constexpr int kBlockVectors = 8;
constexpr int64_t kKeysPerThread = 4096;
constexpr int kMostPieces = 128;

/// For each set of lanes, the shuffle of words that moves them to the front and the others behind.
template <class Key>
constexpr auto kShuffles = [] {
  using L = Lanes<Key>;
  std::array<std::array<int32_t, 8>, 1 << L::kCount> shuffles{};
  for (unsigned set = 0; set < shuffles.size(); ++set) {
    int next = 0;
    for (const unsigned wanted : {1, 0}) {
      for (int word = 0; word < 8; ++word) {
        if ((set >> word / L::kWords & 1) == wanted) shuffles[set][next++] = word;
      }
    }
  }
  return shuffles;
}();

/// The free room between the keys that are below a pivot and those that are not.
template <class Key>
struct Gap {
  using L = Lanes<Key>;

  Key* begin;
  Key* end;

  /// It overwrites a whole vector at each end.
  CINN_AVX2_INLINE void Take(Vector keys, Vector pivot) {
    const unsigned below = L::Bits(L::Less(keys, pivot));
    keys = _mm256_permutevar8x32_epi32(keys, Lanes<int32_t>::Load(kShuffles<Key>[below].data()));
    L::Store(begin, keys);
    L::Store(end - L::kCount, keys);
    const int64_t count = __builtin_popcountll(below);
    begin += count;
    end += count - L::kCount;
  }
};

/// Moves the keys that are below `pivot` to the front, and counts them. It takes no short run.
template <class Key>
CINN_AVX2 int64_t Partition(std::span<Key> keys, Key pivot) {
  using L = Lanes<Key>;
  constexpr int64_t kBlock = kBlockVectors * L::kCount;
  static_assert(2 * kBlock <= kShortRun<Key>);
  const Vector pivots = L::Filled(pivot);
  Gap<Key> gap{keys.data(), keys.data() + keys.size()};
  // A block from each end is held back, which makes the room to write in.
  std::array<Key, 3 * kBlock> held;
  Key* unread = gap.begin + kBlock;
  Key* unread_end = gap.end - kBlock;
  for (int64_t i = 0; i < kBlock; i += L::kCount) {
    L::Store(&held[i], L::Load(gap.begin + i));
    L::Store(&held[kBlock + i], L::Load(unread_end + i));
  }
  while (unread_end - unread >= kBlock) {
    const bool from_front = unread - gap.begin < kBlock;
    const Key* const from = from_front ? unread : unread_end - kBlock;
    (from_front ? unread : unread_end) += from_front ? kBlock : -kBlock;
    Network<Key, kBlockVectors> block;
#pragma GCC unroll 8
    for (int i = 0; i < kBlockVectors; ++i) block.v[i] = L::Load(from + i * L::kCount);
#pragma GCC unroll 8
    for (const Vector& vector : block.v) gap.Take(vector, pivots);
  }
  for (int64_t i = 0; i < kBlock; i += L::kCount)
    L::Store(&held[2 * kBlock + i], L::Load(unread + i));
  int64_t left = 2 * kBlock + (unread_end - unread);
  while (left % L::kCount != 0) {
    const Key key = held[--left];
    *gap.begin = gap.end[-1] = key;
    gap.begin += key < pivot;
    gap.end -= key >= pivot;
  }
  for (int64_t i = 0; i < left; i += L::kCount) gap.Take(L::Load(&held[i]), pivots);
  return gap.begin - keys.data();
}

/// A key with about `rank` of `kSample` keys below it.
template <class Key>
Key SampledPivot(std::span<Key> keys, int64_t rank) {
  std::array<Key, kSample> sample;
  const size_t step = keys.size() / kSample;
  // The offsets vary, so that a period in the data does not meet that of the sample.
  for (size_t i = 0; i < kSample; ++i)
    sample[i] = keys[i * step + (i * i * 40'503 % 256) * step / 256];
  SortShort<Key, kNetworkVectors>(sample.data(), kSample);
  return sample[std::clamp<int64_t>(rank, 0, kSample - 1)];
}

template <class Key>
CINN_AVX2 Key MiddlePivot(std::span<Key> keys) {
  using L = Lanes<Key>;
  if (keys.size() >= kLongRun) return SampledPivot(keys, kSample / 2);
  const size_t step = keys.size() / 4;
  Vector first = L::Load(&keys[step]);
  Network<Key, 1> middle{L::Load(&keys[2 * step])};
  Vector last = L::Load(&keys[3 * step]);
  L::Order(first, middle.v[0]);
  L::Order(middle.v[0], last);
  L::Order(first, middle.v[0]);
  middle.Sort();
  std::array<Key, L::kCount> medians;
  L::Store(medians.data(), middle.v[0]);
  return medians[L::kCount / 2];
}

/// The two runs that are left to sort. Both are shorter than `keys`, which must hold `pivot`.
template <class Key>
std::array<std::span<Key>, 2> Split(std::span<Key> keys, Key pivot, Key ignored = 0) {
  if (const int64_t below = Partition<Key>(keys, pivot & ~ignored); below > 0)
    return {keys.first(below), keys.subspan(below)};
  // The pivot is the lowest, so its equals are in their place once they are at the front.
  const Key top = pivot | ignored;
  if (top == std::numeric_limits<Key>::max()) return {keys.first(0), keys.last(0)};
  return {keys.first(0), keys.subspan(Partition<Key>(keys, top + 1))};
}

/// After so many splits the pivots have been bad, and an algorithm with a bound takes over.
int MostSplits(size_t count) { return 2 * static_cast<int>(std::bit_width(count)); }

template <class Key>
void SortRun(std::span<Key> keys, int splits) {
  while (std::ssize(keys) > kShortRun<Key>) {
    if (splits-- == 0) return std::sort(keys.begin(), keys.end());
    const auto [front, back] = Split(keys, MiddlePivot(keys));
    SortRun(front, splits);
    keys = back;
  }
  if (keys.size() > 1) SortShort<Key, kNetworkVectors>(keys.data(), std::ssize(keys));
}

/// `places` count from `origin`, and may lie outside `keys`.
template <class Key>
void SelectInRun(std::span<Key> keys, const Key* origin, std::span<const int64_t> places,
                 Key ignored, int splits) {
  const int64_t start = keys.data() - origin;
  const int64_t count = std::ssize(keys);
  places = {std::ranges::lower_bound(places, start),
            std::ranges::lower_bound(places, start + count)};
  if (places.empty()) return;
  if (count <= kShortRun<Key> || splits == 0) return SortRun(keys, splits);
  // A cut just past the places, on the side of the middle, drops the most keys.
  constexpr int64_t kMargin = 3;
  const int64_t rank = std::clamp(kSample / 2, (places.front() - start) * kSample / count - kMargin,
                                  (places.back() - start) * kSample / count + kMargin);
  const Key pivot = count < kLongRun / 4 ? MiddlePivot(keys) : SampledPivot(keys, rank);
  for (const std::span<Key> run : Split(keys, pivot, ignored))
    SelectInRun(run, origin, places, ignored, splits - 1);
}

}  // namespace

template <class Key>
void SortKeys(std::span<Key> keys) {
  const int splits = MostSplits(keys.size());
  if (keys.size() < 2 * kKeysPerThread) return SortRun(keys, splits);
  const auto threads =
      static_cast<int>(std::min<int64_t>(runtime::NumThreads(), keys.size() / kKeysPerThread));
  // Each round splits all pieces, until there are enough to even out the threads' shares.
  std::array<std::span<Key>, kMostPieces> pieces{keys};
  int count = 1;
  for (; threads > 1 && count < std::min(8 * threads, kMostPieces); count *= 2) {
    const int step = kMostPieces / count;
    runtime::ParallelFor(count, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin * step; i < end * step; i += step) {
        if (std::ssize(pieces[i]) <= kShortRun<Key>) continue;
        const auto [front, back] = Split(pieces[i], MiddlePivot(pieces[i]));
        pieces[i] = front;
        pieces[i + step / 2] = back;
      }
    });
  }
  runtime::ParallelFor(count, threads, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) SortRun(pieces[i * (kMostPieces / count)], splits);
  });
}

template <class Key>
void SelectKeys(std::span<Key> keys, std::span<const int64_t> places, Key ignored) {
  SelectInRun(keys, keys.data(), places, ignored, MostSplits(keys.size()));
}

template void SortKeys(std::span<int32_t>);
template void SortKeys(std::span<int64_t>);
template void SelectKeys(std::span<int32_t>, std::span<const int64_t>, int32_t);
template void SelectKeys(std::span<int64_t>, std::span<const int64_t>, int64_t);

}  // namespace cinn::backend::cpu::avx2

#endif
