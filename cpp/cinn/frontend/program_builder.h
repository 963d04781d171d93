// Appends instructions to a program, checking each. A call that throws changes nothing.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cinn/frontend/program.h"

namespace cinn::frontend {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(std::string name = {}) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const Variables& inputs() const { return inputs_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }

  /// An empty id is replaced by a generated one.
  Placeholder CreateInput(Type type, Shape shape, std::string id = {});
  Placeholder CreateInput(std::string_view dtype, Shape shape, std::string id = {});
  /// An input with the type, shape and id of `variable`.
  Placeholder CreateInput(const Variable& variable);

  /// Any op of the table. Attributes that are left out take their defaults, and results without an
  /// entry in `ids` get generated ids. A Placeholder that is new to the program becomes an input.
  Variables Append(std::string_view op_type, Variables inputs, Attributes attributes = {},
                   const std::vector<std::string>& ids = {}, Origin origin = {});
  void AppendInstruction(const Instruction& instruction);

  /// The input or result with this id, or an error.
  const Variable& Named(const std::string& id) const;

  /// Gives the program and empties the builder.
  Program Build();

  // For passes, which work on programs that have been checked.

  /// Lets instructions read `variable`, and keeps generated ids from colliding with it.
  void Assume(const Variable& variable) { variables_.insert_or_assign(variable.id(), variable); }
  /// Lets instructions read and keeps clear of every variable of `program`.
  void Assume(const Program& program);
  /// The instructions appended since the last call.
  std::vector<Instruction> TakeInstructions();

 private:
  void CheckOperands(const Operation& op) const;
  void CheckRoomFor(size_t values) const;
  void CheckUnused(const std::string& id) const;
  void Commit(const Instruction& instruction);

  std::string name_;
  Variables inputs_;
  std::vector<Instruction> instructions_;
  std::unordered_map<std::string, Variable> variables_;
  size_t value_count_ = 0;  // Of `inputs_` and `instructions_`.
};

}  // namespace cinn::frontend
