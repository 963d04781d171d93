// Visiting and rewriting expressions. Each node is handled once, and nothing recurses.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "cinn/ir/expr.h"

namespace cinn::ir {

using ExprMap = std::unordered_map<Expr, Expr>;

/// Every node under `roots`, operands before their users. A node for which `is_leaf` holds is
/// listed without what lies under it.
std::vector<Expr> PostOrder(std::span<const Expr> roots,
                            const std::function<bool(const Expr&)>& is_leaf = {});
inline std::vector<Expr> PostOrder(const Expr& root,
                                   const std::function<bool(const Expr&)>& is_leaf = {}) {
  return PostOrder(std::span(&root, 1), is_leaf);
}

/// `node` with other operands. Indices are simplified anew, and decided conditions fold.
Expr Rebuild(const Expr& node, std::vector<Expr> operands);

/// Replaces the keys of `replacements` in place, and then each node, from the leaves up, by what
/// `transform` makes of it.
void Rewrite(std::span<Expr> roots, const ExprMap& replacements,
             const std::function<Expr(const Expr&)>& transform = {});
inline void Rewrite(Expr& root, const ExprMap& replacements) {
  Rewrite(std::span(&root, 1), replacements);
}

/// Rewrites by what was learnt of the nodes before their operands changed.
using Revision = std::function<Expr(const Expr& original, const Expr& rebuilt)>;
void Revise(std::span<Expr> roots, const Revision& revision, const ExprMap& replacements = {});

}  // namespace cinn::ir
