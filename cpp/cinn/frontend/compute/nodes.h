// How an Expression is laid out in ir::Expr. Such nodes never reach a kernel.
//
// An index is a Var whose operands are its bounds. Arithmetic and comparisons have their usual
// kinds. Anything else is a Call with a name: an op's, or one of the two below. A reduction's
// operands are its body and then its indices.
#pragma once

#include <string_view>

#include "cinn/graph/program.h"

namespace cinn::compute {

/// Its operands are a Var that describes the tensor, and then the positions.
inline constexpr std::string_view kRead = "read";
/// Its operand is a Dim.
inline constexpr std::string_view kSize = "size";

inline bool IsIndex(const ir::Expr& node) {
  return node.is(ir::IrNodeTy::Var) && node.operands().size() == 2;
}

/// Whether `node` is an index or was made by the functions of expression.h.
bool IsOfAnElement(const ir::Expr& node);

/// The name of the op that `node` stands for, or kRead or kSize. It is empty for a leaf.
std::string_view OpTypeOf(const ir::Expr& node);
/// The same for an operator.
std::string_view OpTypeOf(ir::IrNodeTy kind);

inline bool IsReduction(const ir::Expr& node) { return OpTypeOf(node).starts_with("reduce_"); }

/// A new handle with the id and the type of the tensor that `read` reads.
graph::Variable TensorOf(const ir::Expr& read);

/// An index of a result, which equals no other.
ir::Expr NewIndex(size_t axis, const Dim& extent);

}  // namespace cinn::compute
