// Loads and stores of scalars and vectors as LLVM instructions. A bool is a byte in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cinn/backend/cpu/llvm/llvm_writer.h"
#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/ir/dim.h"

namespace cinn::backend::cpu {

constexpr Type StoredType(Type type) { return type.is_bool() ? UInt(8) : type; }

/// Loads with a constant stride up to this read the whole broadcast and pick from it.
inline constexpr int kMaxShuffledStride = 8;
/// Or up to this, where the broadcast is whole records, which the loads of their fields then share.
inline constexpr int kLongestRecord = 16;

/// The elements of a buffer that the lanes touch.
struct Address {
  std::string base;  // A pointer to the stored type.
  Type type;
  int lanes = 1;
  Value offset;  // Of the first lane if there is a stride, and else of each lane.
  Value stride;
  std::optional<int64_t> constant_stride;
  Value mask;                // Undefined if every lane is active. An idle lane touches nothing.
  bool may_be_idle = false;  // In all lanes at once.
  int active = 0;            // If not 0, the mask is known to hold in just so many first lanes.
  bool is_fresh = false;     // It was just stored, so a load in other pieces would stall.
  int64_t displacement = 0;  // It is added to an offset that all lanes share.

  /// Where each lane has a field of its own record, of `constant_stride` elements.
  Value records;     // The offset of the first.
  Dim first_record;  // The same, as a formula.
  int field = 0;
};

/// An idle lane gives 0.
Value EmitLoad(LlvmWriter& out, const Address& address);
void EmitStore(LlvmWriter& out, const Address& address, const Value& value, bool streaming = false);

struct Field {
  Address address;
  Value value;
};
/// Stores them all. Those that fill their records go out together, in whole vectors.
void EmitFields(LlvmWriter& out, std::vector<Field> fields);

void EmitPrefetch(LlvmWriter& out, const Address& address);

}  // namespace cinn::backend::cpu
