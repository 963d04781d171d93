// Sorts up to 16 AVX2 vectors of int32 or int64 in registers, with no branch on their values.
#pragma once

#ifdef __x86_64__

#include <immintrin.h>

#include <cstdint>
#include <limits>

/// Only these functions have the instructions, so the library still loads on any x86-64.
#define CINN_AVX2 __attribute__((target("avx2,popcnt")))
#define CINN_AVX2_INLINE CINN_AVX2 __attribute__((always_inline)) inline

namespace cinn::backend::cpu::avx2 {

using Vector = __m256i;

template <class Key>
struct Lanes {
  static constexpr int kWords = sizeof(Key) / 4;
  static constexpr int kCount = 8 / kWords;

  CINN_AVX2_INLINE static Vector Load(const Key* from) {
    return _mm256_loadu_si256(reinterpret_cast<const Vector*>(from));
  }
  CINN_AVX2_INLINE static void Store(Key* to, Vector v) {
    _mm256_storeu_si256(reinterpret_cast<Vector*>(to), v);
  }
  CINN_AVX2_INLINE static Vector Filled(Key key) {
    if constexpr (kWords == 1) return _mm256_set1_epi32(key);
    return _mm256_set1_epi64x(key);
  }
  CINN_AVX2_INLINE static Vector Less(Vector a, Vector b) {
    return kWords == 1 ? _mm256_cmpgt_epi32(b, a) : _mm256_cmpgt_epi64(b, a);
  }
  /// A bit for each lane of a comparison.
  CINN_AVX2_INLINE static unsigned Bits(Vector mask) {
    return kWords == 1 ? _mm256_movemask_ps(_mm256_castsi256_ps(mask))
                       : _mm256_movemask_pd(_mm256_castsi256_pd(mask));
  }
  /// A mask of the lanes below `count`.
  CINN_AVX2_INLINE static Vector First(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count) * kWords),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }

  /// Leaves the smaller of each lane in `low`, and the larger in `high`.
  CINN_AVX2_INLINE static void Order(Vector& low, Vector& high) {
    if constexpr (kWords == 1) {
      const Vector smaller = _mm256_min_epi32(low, high);
      high = _mm256_max_epi32(low, high);
      low = smaller;
    } else {
      const Vector swap = (low ^ high) & Less(high, low);
      low ^= swap;
      high ^= swap;
    }
  }

  /// Lane i gets lane `i ^ kFlip`.
  template <int kFlip>
  CINN_AVX2_INLINE static Vector Flipped(Vector v) {
    constexpr int kByWords = kFlip * kWords;
    constexpr int kInOrder = 0b11'10'01'00;
    constexpr int kEachField = 0b01'01'01'01;
    if constexpr (kByWords >= 4) v = _mm256_permute2x128_si256(v, v, 1);
    if constexpr (kByWords % 4 == 0) return v;
    return _mm256_shuffle_epi32(v, kInOrder ^ (kByWords % 4 * kEachField));
  }

  /// The lanes whose number has the bit `kBit` come from `set`, and the others from `clear`.
  template <int kBit>
  CINN_AVX2_INLINE static Vector Mixed(Vector clear, Vector set) {
    constexpr int kByWords = kBit * kWords;
    constexpr int kMask = kByWords == 1 ? 0xaa : kByWords == 2 ? 0xcc : 0xf0;
    return _mm256_blend_epi32(clear, set, kMask);
  }

  /// The lanes of `a` and `b` in turn: the first half in `front`, and the rest in `back`.
  CINN_AVX2_INLINE static void Interleave(Vector a, Vector b, Vector& front, Vector& back) {
    const Vector low = kWords == 1 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpacklo_epi64(a, b);
    const Vector high = kWords == 1 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpackhi_epi64(a, b);
    front = _mm256_permute2x128_si256(low, high, 0x20);
    back = _mm256_permute2x128_si256(low, high, 0x31);
  }
};

/// The sorted order runs down the vectors in lane 0, then in lane 1, and so on. Most comparisons
/// are thus between whole vectors, and need no shuffle.
template <class Key, int kVectors>
struct Network {
  using L = Lanes<Key>;

  Vector v[kVectors];  // NOLINT(modernize-avoid-c-arrays): a template would drop its attributes.

  /// Batcher's odd-even merge, of the `kCount` vectors from `kFirst` on that are `kStep` apart.
  template <int kFirst, int kCount, int kStep>
  CINN_AVX2_INLINE void MergeDown() {
    if constexpr (kCount == 2) {
      L::Order(v[kFirst], v[kFirst + kStep]);
    } else {
      MergeDown<kFirst, kCount / 2, 2 * kStep>();
      MergeDown<kFirst + kStep, kCount / 2, 2 * kStep>();
#pragma GCC unroll 16
      for (int i = 1; i < kCount - 1; i += 2)
        L::Order(v[kFirst + i * kStep], v[kFirst + (i + 1) * kStep]);
    }
  }

  template <int kFirst, int kCount>
  CINN_AVX2_INLINE void SortDown() {
    if constexpr (kCount > 1) {
      SortDown<kFirst, kCount / 2>();
      SortDown<kFirst + kCount / 2, kCount / 2>();
      MergeDown<kFirst, kCount, 1>();
    }
  }

  /// Sorts a bitonic run in each lane.
  template <int kFirst, int kCount>
  CINN_AVX2_INLINE void FinishDown() {
    if constexpr (kCount > 1) {
#pragma GCC unroll 16
      for (int i = kFirst; i < kFirst + kCount / 2; ++i) L::Order(v[i], v[i + kCount / 2]);
      FinishDown<kFirst, kCount / 2>();
      FinishDown<kFirst + kCount / 2, kCount / 2>();
    }
  }

  /// Orders the lanes of each vector that are `kDistance` apart, and then those that are nearer.
  template <int kDistance>
  CINN_AVX2_INLINE void FinishAcross() {
    if constexpr (kDistance > 0) {
#pragma GCC unroll 16
      for (Vector& low : v) {
        Vector high = L::template Flipped<kDistance>(low);
        L::Order(low, high);
        low = L::template Mixed<kDistance>(low, high);
      }
      FinishAcross<kDistance / 2>();
    }
  }

  /// A bitonic merge of the sorted runs of `kHalf` lanes in pairs, and then of the longer ones.
  template <int kHalf>
  CINN_AVX2_INLINE void MergeAcross() {
    if constexpr (kHalf < L::kCount) {
#pragma GCC unroll 16
      for (int i = 0; i < (kVectors + 1) / 2; ++i) {
        Vector low = v[i];
        Vector high = L::template Flipped<2 * kHalf - 1>(v[kVectors - 1 - i]);
        L::Order(low, high);
        v[kVectors - 1 - i] =
            L::template Flipped<2 * kHalf - 1>(L::template Mixed<kHalf>(high, low));
        v[i] = L::template Mixed<kHalf>(low, high);
      }
      FinishAcross<kHalf / 2>();
      FinishDown<0, kVectors>();
      MergeAcross<2 * kHalf>();
    }
  }

  /// Each round of interleaving moves one bit of an element's number from its vector to its lane.
  template <int kLeft>
  CINN_AVX2_INLINE void Transpose() {
    if constexpr (kLeft > 1) {
      const Network old = *this;
#pragma GCC unroll 16
      for (int i = 0; i < kVectors / 2; ++i)
        L::Interleave(old.v[i], old.v[i + kVectors / 2], v[2 * i], v[2 * i + 1]);
      Transpose<kLeft / 2>();
    }
  }

  CINN_AVX2_INLINE void Sort() {
    SortDown<0, kVectors>();
    MergeAcross<1>();
    Transpose<kVectors>();
  }
};

/// For `count` from 1 to the lanes of `kVectors` vectors. It touches no other element.
template <class Key, int kVectors>
CINN_AVX2 void SortShort(Key* keys, int64_t count) {
  using L = Lanes<Key>;
  if constexpr (kVectors > 1) {
    if (count <= kVectors / 2 * L::kCount) return SortShort<Key, kVectors / 2>(keys, count);
  }
  const Vector highest = L::Filled(std::numeric_limits<Key>::max());
  Network<Key, kVectors> network;
#pragma GCC unroll 16
  for (int64_t i = 0; i < kVectors; ++i) {
    if (i < kVectors / 2) {
      network.v[i] = L::Load(keys + i * L::kCount);
      continue;
    }
    const Vector inside = L::First(count - i * L::kCount);
    const auto* const from = reinterpret_cast<const int*>(keys + i * L::kCount);
    network.v[i] = _mm256_maskload_epi32(from, inside) | (highest & ~inside);
  }
  network.Sort();
  // A masked store is slow on AMD's processors, so the second half goes through a buffer.
  Key rest[(kVectors + 1) / 2 * L::kCount];  // NOLINT(modernize-avoid-c-arrays)
  constexpr int64_t kFront = kVectors / 2 * L::kCount;
#pragma GCC unroll 16
  for (int64_t i = 0; i < kVectors; ++i)
    L::Store(i < kVectors / 2 ? keys + i * L::kCount : rest + i * L::kCount - kFront, network.v[i]);
  __builtin_memcpy(keys + kFront, rest, (count - kFront) * sizeof(Key));
}

}  // namespace cinn::backend::cpu::avx2

#endif
