// Appends instructions to a program, checking each. A call that throws changes nothing.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::graph {

class ProgramBuilder {
 public:
  /// `find` says what the name of an op means.
  explicit ProgramBuilder(std::string name = {}, OpFinder find = FindOp)
      : name_(std::move(name)), find_(find) {}

  const std::string& name() const { return name_; }
  const Variables& inputs() const { return scopes_.front().inputs; }
  /// Those of the region that is being built, if one is.
  const std::vector<Instruction>& instructions() const { return scopes_.back().instructions; }

  /// The inputs and the results of ops so far, those in regions included.
  size_t value_count() const { return value_count_; }

  /// An empty id is replaced by a generated one.
  Placeholder CreateInput(Type type, Shape shape, std::string id = {});
  Placeholder CreateInput(std::string_view dtype, Shape shape, std::string id = {});
  /// An input with the type, shape and id of `variable`.
  Placeholder CreateInput(const Variable& variable);

  /// Any op of the table. Attributes that are left out take their defaults, and results without an
  /// entry in `ids` get generated ids. A Placeholder that is new to the program becomes an input.
  Variables Append(std::string_view op_type, Variables inputs, Attributes attributes = {},
                   const std::vector<std::string>& ids = {}, Origin origin = {});
  /// The same for an op with symbols or regions. `op` has everything but its results.
  Variables Append(Operation op, const std::vector<std::string>& ids = {});
  void AppendInstruction(const Instruction& instruction);
  /// Appends an op without operands before any region that is being built, so that all can read it.
  Variable AppendOutermost(std::string_view op_type, Attributes attributes);

  /// The number of regions that are being built.
  size_t depth() const { return scopes_.size() - 1; }
  /// Has `action` append at a lesser depth. It may not read the values of the regions within.
  void AtDepth(size_t depth, const std::function<void()>& action);
  /// The instructions whose results can be read now, in order.
  std::vector<Instruction> VisibleInstructions() const;

  /// One more result for a visible `instruction`. Later ops may read it, and `Replace` defines it.
  Variable Promise(const Instruction& instruction, const TensorType& type);
  /// What `action` appends takes the place of `instruction`, and must give all its results' ids.
  void Replace(const Instruction& instruction, const std::function<void()>& action);

  /// Gives a region's outputs from its parameters. It appends to the builder as usual.
  using Body = std::function<Variables(const Variables&)>;
  /// The region's inputs are its parameters, and then the outer values that `body` has read.
  Program BuildRegion(const std::vector<TensorType>& parameters, const Body& body);
  /// A name that no run-time symbol of the program has.
  std::string NewSymbolName(std::string_view hint);

  /// The origin of ops that are appended without one.
  Origin origin;

  /// The input or result with this id, or an error.
  const Variable& Named(const std::string& id) const;
  /// The instruction that makes `variable`. Null for an input, a parameter or an assumed value.
  Instruction ProducerOf(const Variable& variable) const;

  /// Gives the program and empties the builder.
  Program Build(Variables outputs = {});

  // For passes, which work on programs that have been checked.

  /// Lets instructions read `variable`, and keeps generated ids from colliding with it.
  void Assume(const Variable& variable) {
    variables_.insert_or_assign(variable.id(), Definition{variable});
  }
  /// Lets instructions read and keeps clear of every variable of `program`.
  void Assume(const Program& program);
  /// A variable whose id nothing has, for the result of an instruction that the caller makes.
  Variable NewVariable(const TensorType& type) const;
  /// The instructions appended since the last call.
  std::vector<Instruction> TakeInstructions();

 private:
  /// The program, or a region that is being built.
  struct Scope {
    Variables inputs;
    std::vector<Instruction> instructions;
    IdSet captured;
  };

  struct Definition {
    Variable variable;
    size_t scope = 0;
    Instruction producer;
  };

  Instruction WithResults(Operation op, const std::vector<std::string>& ids);
  void CheckOperands(const Variables& operands) const;
  void CheckRoomFor(size_t values) const;
  void CheckUnused(const std::string& id) const;
  void Commit(const Instruction& instruction, size_t scope);
  /// Makes each of `variables` an input of the scopes, up to `reader`, that do not define it.
  void Capture(const Variables& variables, size_t reader);
  Scope CloseScope();
  size_t DepthOf(const Instruction& instruction) const;
  /// Keeps new symbols and draws apart from those of `op`.
  void NoteNames(const Operation& op);

  std::string name_;
  OpFinder find_;
  std::vector<Scope> scopes_{1};  // Outermost first.
  std::unordered_map<std::string, Definition> variables_;
  std::unordered_set<std::string> symbol_names_;
  std::unordered_map<int64_t, int64_t> next_draws_;  // By seed.
  size_t value_count_ = 0;                           // Of inputs and instructions.
};

}  // namespace cinn::graph
