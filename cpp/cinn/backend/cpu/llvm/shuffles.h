// Rearranges vectors with shuffles of one register each. Given a longer vector to shuffle, LLVM
// takes it apart in 16-byte pieces, which needs several times the instructions.
#pragma once

#include <vector>

#include "cinn/backend/cpu/llvm/llvm_writer.h"

namespace cinn::backend::cpu {

// The vectors of each list have equal lanes, a power of two.

/// `pieces` hold a record for each lane, of as many fields as there are pieces.
Value PickField(LlvmWriter& out, std::vector<Value> pieces, int field);
/// The inverse: the pieces that hold the records of these fields.
std::vector<Value> Interleave(LlvmWriter& out, const std::vector<Value>& fields);
/// The shuffles that each field takes in either, where all fields of the records are used.
int ShufflesPerField(int fields);

/// Transposes as many rows as each has lanes.
void Transpose(LlvmWriter& out, std::vector<Value>& rows);

}  // namespace cinn::backend::cpu
