// Writes structured control flow, and the variables that pass through it, as LLVM IR.
#pragma once

#include <functional>
#include <string>

#include "cinn/backend/cpu/llvm/llvm_writer.h"

namespace cinn::backend::cpu {

/// A variable on the stack, which LLVM moves to a register.
struct Slot {
  std::string pointer;  // With its type.
  Type type;
  int lanes = 1;
};

inline constexpr std::string_view kLikely = R"(, !prof !{!"branch_weights", i32 100000, i32 1})";

class FlowWriter : public LlvmWriter {
 public:
  using Code = std::function<void()>;

  Slot NewSlot(const Value& first) {
    Slot slot{Allocate(first.type, first.lanes), first.type, first.lanes};
    Write(slot, first);
    return slot;
  }
  Value Read(const Slot& slot) {
    return Emit(slot.type, slot.lanes, "load ", TypeName(slot.type, slot.lanes), ", ", slot.pointer,
                ", align 1");
  }
  void Write(const Slot& slot, const Value& value) {
    Line("store ", value, ", ", slot.pointer, ", align 1");
  }

  void Jump(const std::string& label) { Line("br label ", label); }
  void Enter(const std::string& label) {
    Jump(label);
    BeginBlock(label);
  }
  void ContinueIf(const Value& condition, const std::string& otherwise,
                  std::string_view hint = "") {
    const std::string next = NewName("next");
    Line("br ", condition, ", label ", next, ", label ", otherwise, hint);
    BeginBlock(next);
  }
  void Either(const Value& condition, const Code& if_true, const Code& if_false,
              std::string_view hint = "") {
    const std::string otherwise = NewName("else");
    const std::string after = NewName("after");
    ContinueIf(condition, otherwise, hint);
    if_true();
    Jump(after);
    BeginBlock(otherwise);
    if_false();
    Enter(after);
  }
  void Unless(const Value& usual, const Code& rarely) {
    Either(usual, [] {}, rarely, kLikely);
  }
  void While(const std::function<Value()>& test, const Code& body) {
    const std::string head = NewName("head");
    const std::string done = NewName("done");
    Enter(head);
    ContinueIf(test(), done);
    body();
    Jump(head);
    BeginBlock(done);
  }
};

}  // namespace cinn::backend::cpu
