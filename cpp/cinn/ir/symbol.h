// Run-time symbols: integers that a program finds as it runs, such as a loop's counter or the
// number of nonzero elements. An input's symbols, in contrast, have values before anything runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cinn/ir/dim.h"
#include "cinn/ir/walk.h"

namespace cinn::ir {

/// A run-time symbol is smaller than this in magnitude, so sums of a few cannot overflow.
inline constexpr int64_t kSymbolLimit = int64_t{1} << 60;

/// A run-time symbol that is never negative, and stays below `limit` if there is one.
Expr RunTimeSize(std::string name, const std::optional<Dim>& limit = {});
/// A run-time symbol of either sign.
Expr RunTimeInteger(std::string name);

bool IsRunTimeSymbol(const Expr& node);
bool IsSignedSymbol(const Expr& node);
std::optional<Dim> LimitOf(const Expr& symbol);
/// The last of `symbols` that has this name, or an error.
Expr FindRunTimeSymbol(std::span<const Expr> symbols, std::string_view name);

std::vector<Expr> SymbolsOf(const Dim& dim);
bool HasRunTimeSymbols(const Dim& dim);
bool Mentions(const Dim& dim, const Expr& symbol);
Dim Substitute(const Dim& dim, const ExprMap& replacements);

}  // namespace cinn::ir
