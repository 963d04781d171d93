// Other Python threads run during a compile, and may call set_attr, set_type or set_shape. So the
// compiler works on copies of the ops and variables that Python can reach.
#pragma once

#include <unordered_map>

#include "cinn/graph/program.h"

namespace cinn::python {

class Snapshot {
 public:
  graph::Program Copy(const graph::Program& program);
  graph::Variables Copy(graph::Variables variables);
  /// `program`, which passes made from a copy, with the originals of what they left as it was.
  graph::Program Restore(const graph::Program& program) const;

 private:
  graph::Variables Restore(graph::Variables variables) const;

  using VariableMap = std::unordered_map<const graph::Variable::Data*, graph::Variable>;
  VariableMap copies_;
  VariableMap originals_;
  std::unordered_map<graph::Instruction, graph::Instruction> original_ops_;
};

}  // namespace cinn::python
