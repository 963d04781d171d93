// The symbols that differ between examples. Each is a vector, and its checks are made on all of it.
#include <algorithm>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/end_checks.h"
#include "cinn/graph/ops/routines.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {

using namespace ops;

std::vector<Expr> Examples::VaryingSymbols() const {
  std::vector<Expr> symbols = {counter};
  for (const Size& size : sizes_) symbols.push_back(size.symbol);
  return symbols;
}

bool Examples::Varies(const Dim& size) const {
  return std::ranges::any_of(VaryingSymbols(), [&](const Expr& x) { return Mentions(size, x); });
}

Variable Examples::ValuesOf(const Dim& size) const {
  Dim shared = size.constant();
  Variable sum;
  for (const Dim::Term& term : size.terms()) {
    Dim factor = term.coefficient;
    Variable product;
    for (const Expr& atom : term.atoms) {
      if (!Varies(Dim::Of(atom))) {
        factor *= Dim::Of(atom);
      } else {
        product = product.defined() ? b.Multiply(product, ValuesOfAtom(atom)) : ValuesOfAtom(atom);
      }
    }
    if (!product.defined()) {
      shared += factor;
      continue;
    }
    if (factor != 1) product = b.Multiply(product, b.ValueOf(factor));
    sum = sum.defined() ? b.Add(sum, product) : product;
  }
  if (!sum.defined()) return b.ValueOf(shared);
  return shared == 0 ? sum : b.Add(sum, b.ValueOf(shared));
}

Variable Examples::ValuesOfAtom(const Expr& atom) const {
  if (atom == counter) return Positions(b, {count}, 0);
  const auto size = std::ranges::find(sizes_, atom, &Size::symbol);
  if (size != sizes_.end()) return AsPositions(b, size->values);
  const auto combined = [&](std::string_view op_type) {
    return b.Op(op_type, {ValuesOf(Dim::Of(atom.operand(0))), ValuesOf(Dim::Of(atom.operand(1)))});
  };
  if (atom.is(IrNodeTy::IndexDiv)) return combined("floor_divide");
  if (atom.is(IrNodeTy::IndexMod)) return combined("mod");
  if (atom.is(IrNodeTy::IndexMin)) return combined("min");
  if (atom.is(IrNodeTy::IndexMax)) return combined("max");
  throw InternalError("expected a formula of sizes, got ", atom);
}

void Examples::ReadSize(const Operation& op, const Variable& integers) {
  const Expr& symbol = op.symbols[0];
  sizes_.push_back({symbol, Reshaped(b, integers, {count}), op.origin});
  // It is the read that fails, and this only keeps it.
  if (!IsSignedSymbol(symbol)) Require(Dim::Of(symbol), "", /*is_index=*/false, op.origin);
}

void Examples::Require(const Dim& formula, const std::string& message, bool is_index,
                       const Origin& origin) {
  if (!required_.insert(formula.expr()).second) return;
  const Attributes attributes = {kNonNegative({formula}), kMessage(message), kIsIndex(is_index)};
  const auto check =
      std::make_shared<Operation>(Operation{&FindOp("require"), {}, attributes, {}, origin});
  const auto reads = [&](const Size& size) { return Mentions(formula, size.symbol); };
  if (std::ranges::none_of(sizes_, reads) && CanCheckAtEnds(*check, counter))
    return CheckAtEnds(b, *check, counter);
  waiting_.push_back(check);
}

Variable Examples::Fails(const Operation& check) const {
  const Dim& formula = check[kNonNegative][0];
  Variable fails = b.GreaterThan(b.ValueOf(0), ValuesOf(formula));
  for (const Size& size : sizes_) {
    if (!Mentions(formula, size.symbol)) continue;
    const Variable values = ValuesOfAtom(size.symbol);
    const Dim lowest = IsSignedSymbol(size.symbol) ? 1 - kSymbolLimit : 0;
    const Dim highest = LimitOf(size.symbol).value_or(kSymbolLimit) - 1;
    fails = b.LogicalOr(fails, b.LogicalOr(b.GreaterThan(b.ValueOf(lowest), values),
                                           b.GreaterThan(values, ValuesOf(highest))));
  }
  return fails;
}

// If one fails, a loop makes them again, and raises the error of the first example to fail.
void Examples::MakeWaitingChecks() {
  if (waiting_.empty()) return;
  const std::vector<Instruction> checks = std::exchange(waiting_, {});
  Variable fails;
  for (const Instruction& check : checks)
    fails = fails.defined() ? b.LogicalOr(fails, Fails(*check)) : Fails(*check);
  b.Cond(
      b.Op("reduce_any", {fails}), [&] { return InLoop({{}, checks}, {}); },
      [] { return Variables(); });
  std::ranges::copy(checks, std::back_inserter(checks_));
}

}  // namespace cinn::graph
