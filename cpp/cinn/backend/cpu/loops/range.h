// The part of an axis that a loop covers, and what is known of it at compile time.
#pragma once

#include <numeric>
#include <string_view>
#include <unordered_map>

#include "cinn/ir/stmt.h"

namespace cinn::backend::cpu {

struct Range {
  static Range Whole(const ir::Expr& axis);

  Dim begin;
  Dim end;
  Dim longest;             // A bound on the length, in terms of symbols alone.
  int64_t begin_multiple;  // Each divides that bound. 0 stands for a bound of 0.
  int64_t end_multiple;

  Dim length() const { return end - begin; }
  bool IsMultipleOf(int64_t step) const;
};

/// Those of the axes that are not whole.
class Ranges {
 public:
  Range operator[](const ir::Expr& axis) const;
  void Set(const ir::Expr& axis, Range range) { ranges_.insert_or_assign(axis, std::move(range)); }

 private:
  std::unordered_map<ir::Expr, Range> ranges_;
};

/// Makes the local variables of one function.
class Locals {
 public:
  ir::Expr New(std::string_view hint, Type type = Int(64));
  /// A name for `value`, defined at the end of `block`. A constant needs none.
  Dim Name(std::string_view hint, const Dim& value, ir::Block& block);

  /// The piece of `whole` that starts at `start`, which is a multiple of `step` past its begin.
  Range Piece(const Range& whole, const Dim& start, const Dim& step, ir::Block& block);
  /// The parts of `whole` before and after `position`. Either may be empty.
  std::pair<Range, Range> Split(const Range& whole, const Dim& position, ir::Block& block);

 private:
  int64_t count_ = 1;
};

}  // namespace cinn::backend::cpu
