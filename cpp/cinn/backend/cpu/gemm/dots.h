// Chooses how a register tile multiplies words of bytes. Without VNNI, x86's quickest way adds
// products in 16 bits, which can saturate. Constant weights show where: a tile takes that way
// throughout, and afterwards corrects those few steps, so that the result is exact.
#pragma once

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/ir/builtin.h"
#include "cinn/runtime/tensor.h"

namespace cinn::backend::cpu {

struct Multiplication {
  ir::Builtin function = ir::Builtin::kProduct;
  int group = 1;  // The most pairs of words in one call of it.
  bool needs_corrections = false;
};

/// `weights` is defined if `rhs` is just that constant's bytes. `run` is the number of words that a
/// group must divide.
Multiplication ChooseDots(const ir::Expr& lhs, const ir::Expr& rhs, const Tensor& weights,
                          const Dim& run, const Processor& processor);

/// The words of a packed constant: panels of `depth` rows, each of `vectors` times `lanes`.
struct PackedWords {
  int64_t panels;
  int64_t depth;
  int vectors;
  int lanes;
};

/// The groups of rows for which kShortDot may be wrong, as int32. Those of the vector `i`, counted
/// over all panels, lie at the positions from element `i` up to element `i + 1`.
Tensor StepsToCorrect(const Tensor& packed, const PackedWords& layout, int group);

}  // namespace cinn::backend::cpu
