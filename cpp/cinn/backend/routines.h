// What each routine is asked to do, on any target. Its buffers are its operands and then its
// results, all dense.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "cinn/common/scalar.h"
#include "cinn/ir/build.h"
#include "cinn/ir/index.h"

namespace cinn::backend {

/// A tensor as [outer, length, inner]. A row is the `length` elements that differ only in the
/// middle.
struct Rows {
  Dim outer;
  Dim length;
  Dim inner;

  Dim count() const { return outer * inner; }
  Dim elements() const { return count() * length; }
};

/// Puts each row in stable order, and gives its first `kept` elements. With `places`, a second
/// operand lists that many int64, and any partition about those places will do for the order.
struct Sort {
  enum class Results : uint8_t {
    kValues,
    kPositionsAndRanks,   // Both int32. All elements are kept.
    kValuesAndPositions,  // The positions are int64.
    kPositions,           // int64.
  };

  Type type;
  Rows rows;
  Dim kept;
  bool descending;
  Results results;
  std::optional<Dim> places;

  /// The number of the first result's buffer.
  int first_result() const { return places ? 2 : 1; }

  // Elements are compared by unsigned keys, which are made from their bits with these.
  uint64_t all_bits() const { return ~0ULL >> (64 - 8 * type.bytes()); }
  uint64_t sign_bit() const { return type.is_int() || type.is_float() ? all_bits() / 2 + 1 : 0; }
  uint64_t flipped_bits() const { return descending ? all_bits() : 0; }
  /// Magnitudes above it tie as the largest: any NaN, or any true byte. All bits for an integer.
  uint64_t ceiling() const {
    if (type.is_float()) return Scalar::Highest(type).ToBits(type);
    return type.is_bool() ? 0 : all_bits();
  }
};

/// Finds the place of each of a row's `values` among the `length` elements of its sorted row.
struct Search {
  Type type;
  Dim rows;
  Dim length;
  Dim values;
  bool right;  // The place is after the elements that tie.
};

/// Gives an int64 for each row of bools. A position that is not found is the row's length.
struct BoolQuery {
  enum class Kind : uint8_t { kFirstTrue, kFirstFalse, kCountTrue };

  Dim rows;
  Dim length;
  Kind kind;
};

/// Gives `count` int64: the positions of the true ones among `length` bools, and then zeros.
struct TruePositions {
  Dim length;
  Dim count;
};

/// Running sums, products, maxima or minima along each row, of 32 or 64 bits. NaN passes on.
struct Scan {
  Type type;
  Rows rows;
  ir::IrNodeTy combiner;  // Add, Mul, Max or Min.
  bool exclusive = false;
  bool reverse = false;
  bool in_float64 = true;  // For sums and products of floats.

  /// Sums and products of integers are unsigned, so that they wrap.
  Type running_type() const {
    if (combiner == ir::IrNodeTy::Max || combiner == ir::IrNodeTy::Min) return type;
    if (!type.is_float()) return UInt(type.bits());
    return in_float64 ? Float(64) : type;
  }
  /// What a row starts from. Adding to -0 changes nothing, not even the sign of a zero.
  ir::Expr start() const {
    const bool keeps_sign = combiner == ir::IrNodeTy::Add && !exclusive;
    return keeps_sign ? ir::Const(running_type(), -0.0) : ir::Identity(combiner, running_type());
  }
};

/// The product of each row of float32 or float64, in the order of its elements.
struct OrderedProduct {
  Type type;
  Rows rows;
};

/// Copies its first operand, and changes `updates` elements of each row, in turn.
struct Scatter {
  Type type;
  Rows rows;
  Dim updates;
  std::optional<ir::IrNodeTy> combiner;  // As for a scan. Without one, an update replaces.
};

/// The upper factors of float64 matrices. On failure the "index" is the order of the leading minor
/// that is not positive, and the "extent" is the number of the matrix.
struct Cholesky {
  Dim batch;
  Dim order;
};

/// Solves lower triangular systems of float64.
struct Substitution {
  Dim batch;
  Dim order;
  Dim columns;
  bool unit_diagonal;
};

using Routine = std::variant<Sort, Search, BoolQuery, TruePositions, Scan, OrderedProduct, Scatter,
                             Cholesky, Substitution>;

/// What is added to the extent to make the word of runtime::BadIndex.
constexpr int64_t FailureCode(ir::Check check) {
  return static_cast<int64_t>(check) << ir::kCheckShift;
}

/// 1 if `size` is above `limit`, and else 0. As a factor of its tasks, it turns a launch off.
inline Dim Exceeds(const Dim& size, int64_t limit) { return ir::Min(ir::Max(size - limit, 0), 1); }

}  // namespace cinn::backend
