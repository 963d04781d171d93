// Arithmetic on scalars and vectors as LLVM instructions. Operands have equal numbers of lanes.
#pragma once

#include <vector>

#include "cinn/backend/cpu/llvm/llvm_writer.h"
#include "cinn/ir/builtin.h"

namespace cinn::backend::cpu {

/// `number` in each lane, with the type of `like`.
Value Filled(LlvmWriter& out, const Value& like, Scalar number);

/// Any node from Add to Shr.
Value EmitBinary(LlvmWriter& out, ir::IrNodeTy kind, const Value& a, const Value& b);
/// Minus or Not.
Value EmitUnary(LlvmWriter& out, ir::IrNodeTy kind, const Value& a);
Value EmitSelect(LlvmWriter& out, const Value& condition, const Value& a, const Value& b);
/// Whether `condition` holds in some lane.
Value EmitAny(LlvmWriter& out, const Value& condition);
Value EmitCast(LlvmWriter& out, const Value& value, Type type);
Value EmitBitcast(LlvmWriter& out, const Value& value, Type type);
/// A Builtin that is an instruction.
Value EmitCall(LlvmWriter& out, ir::Builtin function, const std::vector<Value>& arguments);

/// Min or Max where `b` is known not to be NaN, which saves a test.
Value EmitBound(LlvmWriter& out, ir::IrNodeTy kind, const Value& a, const Value& b);

/// IndexDiv or IndexMod. A divisor of 0 counts as 1: it belongs to a loop that never runs.
Value EmitFloorDivision(LlvmWriter& out, ir::IrNodeTy kind, const Value& a, const Value& b,
                        bool may_be_negative);

/// Fits running results to another number of lanes, by combining halves or by adding identities.
Value Resize(LlvmWriter& out, Value value, ir::IrNodeTy combiner, int lanes);

/// `usual`, but where `chosen` holds, `function(a, b)` as the runtime computes it.
Value EmitRare(LlvmWriter& out, ir::Builtin function, const Value& chosen, const Value& usual,
               const Value& a, const Value& b);

}  // namespace cinn::backend::cpu
