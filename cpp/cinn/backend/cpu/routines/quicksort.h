// Sorting and selection of int32 and int64 in place, for processors with AVX2.
#pragma once

#include <cstdint>
#include <span>

namespace cinn::backend::cpu::avx2 {

/// It uses the pool's threads if there are many keys, and the pool is free.
template <class Key>
void SortKeys(std::span<Key> keys);

/// Puts at each of `places`, which ascend, the key that a sort would. No key before one is larger,
/// and none after it is smaller. The `ignored` low bits count for neither: the keys that differ
/// from that at a place only in those lie together around it, in any order.
template <class Key>
void SelectKeys(std::span<Key> keys, std::span<const int64_t> places, Key ignored = 0);

}  // namespace cinn::backend::cpu::avx2
