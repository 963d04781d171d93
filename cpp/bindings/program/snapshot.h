// Other Python threads run during a compile, and may call set_attr, set_type or set_shape. So the
// compiler works on copies of the ops and variables that Python can reach.
#pragma once

#include <unordered_map>

#include "cinn/graph/program.h"

namespace cinn::python {

class Snapshot {
 public:
  frontend::Program Copy(const frontend::Program& program);
  frontend::Variables Copy(frontend::Variables variables);
  /// `program`, which passes made from a copy, with the originals of what they left as it was.
  frontend::Program Restore(const frontend::Program& program) const;

 private:
  frontend::Variables Restore(frontend::Variables variables) const;

  using VariableMap = std::unordered_map<const frontend::Variable::Data*, frontend::Variable>;
  VariableMap copies_;
  VariableMap originals_;
  std::unordered_map<frontend::Instruction, frontend::Instruction> original_ops_;
};

}  // namespace cinn::python
