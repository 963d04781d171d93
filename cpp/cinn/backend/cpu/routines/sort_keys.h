// Signed integers that are in the order of the elements that they stand for.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace cinn::backend::cpu {

/// Each pattern of bits has a key of its own, so a sort of keys loses nothing. -0 comes just before
/// 0, and NaN of either sign after infinity.
template <class Key>
struct KeyCoding {
  using Bits = std::make_unsigned_t<Key>;
  static constexpr Key kLowest = std::numeric_limits<Key>::min();
  static constexpr Key kHighest = std::numeric_limits<Key>::max();

  /// From the members of Sort that have these names.
  KeyCoding(int64_t sign_bit, int64_t ceiling, int64_t flipped_bits)
      : magnitude(static_cast<Key>(ceiling) == -1 ? 0 : kHighest),
        infinity(static_cast<Key>(ceiling) & magnitude),
        offset(sign_bit == 0 ? kLowest : magnitude - infinity),
        flipped(static_cast<Key>(flipped_bits)) {}

  Key KeyOf(Key bits) const { return static_cast<Key>(Bits(Mirrored(bits)) - offset) ^ flipped; }
  Key BitsOf(Key key) const { return Mirrored(static_cast<Key>(Bits(key ^ flipped) + offset)); }
  bool is_identity() const { return offset == 0 && flipped == 0; }

  /// The same bits for all elements that tie in a sort.
  Key Canonical(Key bits) const {
    const Key plain = bits == kLowest && magnitude != 0 ? 0 : bits;
    return (bits & magnitude) > infinity ? kHighest : plain;
  }

  Key magnitude;  // A float's bits below its sign. For an integer, none.
  Key infinity;
  Bits offset;  // It makes NaN with a sign wrap around, from the lowest keys to the highest.
  Key flipped;

 private:
  Key Mirrored(Key bits) const { return bits < 0 ? bits ^ magnitude : bits; }
};

}  // namespace cinn::backend::cpu
