// The dot products of bytes, as LLVM instructions. An operand has four bytes in each 32-bit lane,
// which are signed if its type is. A vector must have Processor::dot_bytes.
#pragma once

#include <span>

#include "cinn/backend/cpu/llvm/llvm_writer.h"
#include "cinn/ir/builtin.h"

namespace cinn::backend::cpu {

constexpr bool IsDot(ir::Builtin function) {
  return function >= ir::Builtin::kDot && function <= ir::Builtin::kNativeDot;
}

/// `sum`, if it is defined, plus the dot product of each pair of `words`.
Value EmitDot(LlvmWriter& out, ir::Builtin function, std::span<const Value> words, Value sum = {});

}  // namespace cinn::backend::cpu
