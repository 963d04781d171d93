// The walk that passes share: visit each instruction in order, and replace some.
#pragma once

#include <functional>
#include <unordered_map>

#include "cinn/graph/builder.h"
#include "cinn/graph/op.h"

namespace cinn::pass {

using graph::Builder;
using graph::IdSet;
using graph::Instruction;
using graph::Operation;
using graph::Program;
using graph::Variable;
using graph::Variables;

class Rewriter : public Builder {
 public:
  /// Gives the values that stand for the results of an instruction, building them if need be, or
  /// nothing to keep it. One without results is replaced by whatever the rule builds. Its operands
  /// have been replaced already.
  using Rule = std::function<Variables(Rewriter&, const Operation&)>;

  /// A value that is newly built takes the id of the one it stands for. So does one that stands
  /// for a fetched or unread value, or else an identity does. New instructions take the origin of
  /// the one that they replace.
  static Program Run(const Program& program, const IdSet& fetched, const Rule& rule);

  /// The instruction that makes `variable`. Null for an input.
  const Operation* Producer(const Variable& variable) const;
  /// The same, if its op is `op_type`.
  const Operation* Producer(const Variable& variable, std::string_view op_type) const;
  /// Whether `variable` goes away when its reader is replaced: nothing else reads or fetches it.
  bool IsReadOnce(const Variable& variable) const;
  /// Appends `op` again, with its origin, other operands and `changes` to its attributes.
  Variables Again(const Operation& op, Variables operands, graph::Attributes changes = {});

 private:
  Rewriter(const Program& program, const IdSet& fetched);

  void Visit(const Instruction& instruction, const Rule& rule);
  void Emit(const Instruction& instruction);
  void Replace(const Variable& old, const Variable& value, bool newly_built,
               const graph::Origin& origin);
  Program Finish(const Program& original);

  using VariableMap = std::unordered_map<std::string, Variable>;

  IdSet results_;         // Must keep their ids.
  VariableMap replaced_;  // Applied to operands as the walk goes.
  VariableMap renamed_;   // Applied to everything at the end.
  std::unordered_map<std::string, const Operation*> producers_;
  std::unordered_map<std::string, int> reads_;  // Never too few.
  std::vector<Instruction> emitted_;
};

/// `program` with each of its own ops' regions replaced by what `rewrite` makes of it, which must
/// keep the region's inputs, and the ids of its outputs.
Program RewriteRegions(const Program& program,
                       const std::function<Program(const Program&, const IdSet&)>& rewrite);

/// Drops the instructions, those with effects aside, that no value in `needed` depends on.
Program KeepNeeded(const Program& program, IdSet needed);

}  // namespace cinn::pass
