#include "cinn/frontend/compute/formulas.h"

#include <algorithm>

#include "cinn/frontend/compute/nodes.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"
#include "cinn/ir/walk.h"

namespace cinn::compute {
namespace {

using ir::Expr;
using ir::IrNodeTy;

/// Deeper arithmetic is left to the kernel, since proofs about it may take long.
constexpr int kDeepestFormula = 16;

/// A unary op gets its operand twice.
std::optional<Dim> Combined(std::string_view op_type, const Dim& a, const Dim& b) {
  if (op_type == "cast") return a;
  if (op_type == "negative") return -a;
  if (op_type == "elementwise_add") return a + b;
  if (op_type == "subtract") return a - b;
  if (op_type == "elementwise_mul") return a * b;
  if (op_type == "min") return Min(a, b);
  if (op_type == "max") return Max(a, b);
  // Within an axis, its extent is not 0.
  const auto is_divisor = [&](const Expr& axis) { return ExtentOf(axis) == b && b != 0; };
  if (!ProvablyAtMost(1, b) && std::ranges::none_of(OuterAxesOf(a), is_divisor)) return {};
  if (op_type == "mod") return Mod(a, b);
  if (op_type == "floor_divide" || (op_type == "divide" && ProvablyNonNegative(a)))
    return FloorDiv(a, b);
  return {};
}

/// What is left of `term` without one factor `atom`.
Dim Cofactor(Dim::Term term, const Expr& atom) {
  term.atoms.erase(std::ranges::find(term.atoms, atom));
  return term.atoms.empty() ? Dim(term.coefficient) : Dim(std::move(term));
}

/// `Highest` of `rest + factor * atom`, where the sign of `factor` is that of `rises`.
std::optional<Dim> HighestWith(const Dim& rest, const Dim& factor, const Expr& atom, bool rises) {
  const auto with = [&](const Dim& value) { return Highest(rest + factor * value); };
  const Dim a = Dim::Of(atom.operand(0));
  if (atom.is(IrNodeTy::Axis)) return with(rises ? a - 1 : 0);
  const Dim b = Dim::Of(atom.operand(1));
  if (atom.is(IrNodeTy::IndexMod)) return with(rises ? b - 1 : 0);
  if (atom.is(IrNodeTy::IndexDiv)) {
    const std::optional<Dim> extreme = Highest(rises ? a : -a);
    if (!extreme || b.axes() != 0) return {};
    return with(FloorDiv(rises ? *extreme : -*extreme, b));
  }
  const std::optional<Dim> first = with(a);
  const std::optional<Dim> second = with(b);
  if (!first || !second) return {};
  return atom.is(IrNodeTy::IndexMin) == rises ? Min(*first, *second) : Max(*first, *second);
}

}  // namespace

std::optional<Dim> FormulaOf(const Expr& node, const Positions& positions) {
  const auto is_leaf = [](const Expr& part) {
    return part.is(IrNodeTy::Var) || part.name() == kSize || part.name() == kRead;
  };
  Positions found;
  try {
    for (const Expr& part : PostOrder(node, is_leaf)) {
      if (const auto known = positions.find(part); known != positions.end()) {
        found[part] = known->second;
      } else if (part.is_constant() && part.type().is_int()) {
        found[part] = part.constant().as<int64_t>();
      } else if (OpTypeOf(part) == kSize) {
        found[part] = Dim::Of(part.operand(0));
      } else {
        if (is_leaf(part) || part.type() != Int(64) || part.operands().empty()) return {};
        const std::optional<Dim> formula =
            Combined(OpTypeOf(part), found.at(part.operand(0)), found.at(part.operands().back()));
        if (!formula || formula->expr().depth() > kDeepestFormula) return {};
        CheckFormula(*formula);
        found[part] = *formula;
      }
    }
  } catch (const Error&) {
    return {};  // It overflows, where the kernel's arithmetic wraps.
  }
  return found.at(node);
}

Shape FactsFrom(const Expr& test, bool outcome, const Positions& positions) {
  using enum IrNodeTy;
  const IrNodeTy kind = test.node_type();
  if (!IsComparison(kind)) return {};
  const std::optional<Dim> a = FormulaOf(test.operand(0), positions);
  const std::optional<Dim> b = FormulaOf(test.operand(1), positions);
  if (!a || !b) return {};
  try {
    const Dim gap = kind == LT || kind == LE ? *b - *a : *a - *b;
    if (kind == LT || kind == GT) return {outcome ? gap - 1 : -gap};
    if (kind == LE || kind == GE) return {outcome ? gap : -gap - 1};
    if (outcome == (kind == EQ)) return {gap, -gap};
    // Two numbers that differ, of which one is never the smaller.
    if (ProvablyNonNegative(gap)) return {gap - 1};
    if (ProvablyNonNegative(-gap)) return {-gap - 1};
  } catch (const Error&) {
    return {};  // The difference overflows.
  }
  return {};
}

bool FollowsFrom(const Dim& room, const Shape& facts) {
  std::vector<int64_t> multiples = {1};
  for (const Dim::Term& term : room.terms()) multiples.push_back(std::abs(term.coefficient));
  return std::ranges::any_of(facts, [&](const Dim& fact) {
    return std::ranges::any_of(multiples,
                               [&](int64_t times) { return ProvablyAtMost(fact * times, room); });
  });
}

std::optional<Dim> Highest(const Dim& formula) {
  // Outer atoms go first, since their operands may cancel against the rest.
  const Dim::Term* term = nullptr;
  Expr atom;
  for (const Dim::Term& candidate : formula.terms()) {
    for (const Expr& factor : candidate.atoms) {
      const bool goes_first =
          term == nullptr || (atom.is(IrNodeTy::Axis) && !factor.is(IrNodeTy::Axis));
      if (factor.axes() == 0 || !goes_first) continue;
      term = &candidate;
      atom = factor;
    }
  }
  if (term == nullptr) return formula;
  const Dim factor = Cofactor(*term, atom);
  const bool rises = ProvablyNonNegative(factor);
  if (!rises && !ProvablyNonNegative(-factor)) return {};
  return HighestWith(formula - Dim(*term), factor, atom, rises);
}

}  // namespace cinn::compute
