// 4-bit data are bytes under the view `nibbles`. A back end may take many of them apart at once.
#pragma once

#include <optional>

#include "cinn/ir/dim.h"

namespace cinn::graph::ops {

/// The low or the high four bits of a uint8.
struct Nibble {
  ir::Expr byte;
  Dim half;  // 0 for the low bits, and 1 for the high ones.

  /// The same half of each byte of a uint32.
  ir::Expr InEachByteOf(const ir::Expr& word) const;
};

/// Nothing unless `value` is an element of that view.
std::optional<Nibble> AsNibble(const ir::Expr& value);

}  // namespace cinn::graph::ops
