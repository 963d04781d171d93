#include "cinn/ir/walk.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/index.h"

namespace cinn::ir {

std::vector<Expr> PostOrder(std::span<const Expr> roots,
                            const std::function<bool(const Expr&)>& is_leaf) {
  struct Visit {
    const Expr* node;
    size_t next_operand;
  };
  std::vector<Expr> order;
  std::vector<Visit> stack;
  std::unordered_set<Expr> seen;
  const auto enter = [&](const Expr& node) {
    if (!seen.insert(node).second) return;
    stack.push_back({&node, is_leaf && is_leaf(node) ? node.operands().size() : 0});
  };
  for (const Expr& root : roots) {
    enter(root);
    while (!stack.empty()) {
      Visit& top = stack.back();
      if (top.next_operand < top.node->operands().size()) {
        enter(top.node->operand(top.next_operand++));
      } else {
        order.push_back(*top.node);
        stack.pop_back();
      }
    }
  }
  return order;
}

Expr Rebuild(const Expr& node, std::vector<Expr> operands) {
  if (operands == node.operands()) return node;
  const auto dim = [&](size_t i) { return Dim::Of(operands[i]); };
  switch (node.node_type()) {
    case IrNodeTy::Sum:
    case IrNodeTy::Product: {
      Dim result = dim(0);
      for (size_t i = 1; i < operands.size(); ++i) {
        result = node.is(IrNodeTy::Sum) ? result + dim(i) : result * dim(i);
      }
      return result.expr();
    }
    case IrNodeTy::IndexDiv: return FloorDiv(dim(0), dim(1)).expr();
    case IrNodeTy::IndexMod: return Mod(dim(0), dim(1)).expr();
    case IrNodeTy::IndexMin: return Min(dim(0), dim(1)).expr();
    case IrNodeTy::IndexMax: return Max(dim(0), dim(1)).expr();
    case IrNodeTy::IndexNegative: return IndexLess(dim(0), 0);
    case IrNodeTy::Select: return Select(operands[0], operands[1], operands[2]);
    case IrNodeTy::Load:
      return Load(node.type(), static_cast<int>(node.payload()), operands[0], operands[1]);
    case IrNodeTy::Reduce: {
      // A bound axis may have become several axes, or none.
      std::vector<Expr> axes;
      for (size_t i = 1; i < operands.size(); ++i) {
        for (const Expr& axis : OuterAxesOf(dim(i))) axes.push_back(axis);
      }
      return Reduce(CombinerOf(node), operands[0], axes);
    }
    case IrNodeTy::And:
      if (node.type().is_bool()) return Both(operands[0], operands[1]);
      break;
    case IrNodeTy::Not:
      if (node.type().is_bool() && operands[0].is_constant()) {
        return Const(Bool(), operands[0].is_false());
      }
      break;
    default: break;
  }
  return Expr::Make(node.node_type(), node.type(), std::move(operands), node.payload(),
                    node.name());
}

void Rewrite(std::span<Expr> roots, const ExprMap& replacements,
             const std::function<Expr(const Expr&)>& transform) {
  const auto revision = [&](const Expr& /*original*/, const Expr& rebuilt) {
    return transform ? transform(rebuilt) : rebuilt;
  };
  Revise(roots, revision, replacements);
}

void Revise(std::span<Expr> roots, const Revision& revision, const ExprMap& replacements) {
  ExprMap rewritten;
  for (const Expr& node :
       PostOrder(roots, [&](const Expr& e) { return replacements.contains(e); })) {
    if (const auto found = replacements.find(node); found != replacements.end()) {
      rewritten.emplace(node, found->second);
      continue;
    }
    std::vector<Expr> operands;
    operands.reserve(node.operands().size());
    for (const Expr& operand : node.operands()) operands.push_back(rewritten.at(operand));
    const Expr rebuilt = Rebuild(node, operands);
    // A node that folded away to one of its operands has been revised already.
    const bool fresh = std::ranges::count(operands, rebuilt) == 0;
    rewritten.emplace(node, fresh ? revision(node, rebuilt) : rebuilt);
  }
  for (Expr& root : roots) root = rewritten.at(root);
}

}  // namespace cinn::ir
