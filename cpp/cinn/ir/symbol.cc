#include "cinn/ir/symbol.h"

#include <algorithm>

#include "cinn/common/error.h"

namespace cinn::ir {
namespace {

// The payloads of their Var nodes. An input's symbol has 0, and a local variable has more.
constexpr int64_t kSize = -1;
constexpr int64_t kSigned = -2;

}  // namespace

Expr RunTimeSize(std::string name, const std::optional<Dim>& limit) {
  return Expr::Make(IrNodeTy::Var, Int(64),
                    limit ? std::vector{limit->expr()} : std::vector<Expr>(), kSize,
                    std::move(name));
}

Expr RunTimeInteger(std::string name) {
  return Expr::Make(IrNodeTy::Var, Int(64), {}, kSigned, std::move(name));
}

bool IsRunTimeSymbol(const Expr& node) { return node.is(IrNodeTy::Var) && node.payload() < 0; }

bool IsSignedSymbol(const Expr& node) {
  return node.is(IrNodeTy::Var) && node.payload() == kSigned;
}

std::optional<Dim> LimitOf(const Expr& symbol) {
  if (!IsRunTimeSymbol(symbol) || symbol.operands().empty()) return {};
  return Dim::Of(symbol.operand(0));
}

Expr FindRunTimeSymbol(std::span<const Expr> symbols, std::string_view name) {
  const auto found = std::find_if(symbols.rbegin(), symbols.rend(),
                                  [&](const Expr& symbol) { return symbol.name() == name; });
  if (found == symbols.rend()) throw ValueError("the symbol $", QuoteName(name), " is not defined");
  return *found;
}

std::vector<Expr> SymbolsOf(const Dim& dim) {
  std::vector<Expr> symbols;
  CollectSymbols(dim, symbols);
  return symbols;
}

bool HasRunTimeSymbols(const Dim& dim) {
  return std::ranges::any_of(SymbolsOf(dim), IsRunTimeSymbol);
}

bool Mentions(const Dim& dim, const Expr& symbol) {
  return std::ranges::count(SymbolsOf(dim), symbol) != 0;
}

Dim Substitute(const Dim& dim, const ExprMap& replacements) {
  if (dim.is_constant()) return dim;
  Expr formula = dim.expr();
  Rewrite(formula, replacements);
  return Dim::Of(formula);
}

}  // namespace cinn::ir
