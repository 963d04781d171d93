// One operation as CUDA C. The text of a value always has exactly the value's type.
#pragma once

#include <span>
#include <string>

#include "cinn/backend/cuda/emit/prelude.h"
#include "cinn/ir/expr.h"

namespace cinn::backend::cuda {

struct Text {
  std::string code;
  bool has_operator = false;

  /// As the operand of an operator.
  std::string str() const { return has_operator ? "(" + code + ")" : code; }
};

std::string TypeName(Type type);
/// The type in memory, where any byte but 0 is true.
inline std::string StoredTypeName(Type type) { return TypeName(type.is_bool() ? UInt(8) : type); }

Text ConstantText(const ir::Expr& constant);

/// Any operation from Add to Shr, on operands of `type`.
Text BinaryText(Prelude& prelude, ir::IrNodeTy kind, Type type, const Text& a, const Text& b);

/// `a * b + c`. Floats are rounded once.
Text MultiplyAddText(Prelude& prelude, Type type, const Text& a, const Text& b, const Text& c);

/// A node that is arithmetic on values: not an index, a Load or a Rare.
Text ValueText(Prelude& prelude, const ir::Expr& node, std::span<const Text> operands);

}  // namespace cinn::backend::cuda
