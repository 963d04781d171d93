// A Dim as text, such as `2*n + max(m - 1, 0)`, and back.
#include <algorithm>
#include <utility>

#include "cinn/common/deep_stack.h"
#include "cinn/common/limits.h"
#include "cinn/common/scanner.h"
#include "cinn/ir/dim.h"
#include "cinn/ir/index.h"

namespace cinn::ir {
namespace {

Dim ParseSum(Scanner& scanner, int nesting);

Dim ParseCall(const std::string& function, Scanner& scanner, int nesting) {
  const Dim a = ParseSum(scanner, nesting);
  scanner.Expect(",");
  const Dim b = ParseSum(scanner, nesting);
  scanner.Expect(")");
  if (function == "min") return Min(a, b);
  if (function == "max") return Max(a, b);
  if (function == "floordiv") return FloorDiv(a, b);
  if (function == "mod") return Mod(a, b);
  throw ValueError("expected min, max, floordiv or mod, got ", Quote(function));
}

Dim ParseFactor(Scanner& scanner, int nesting) {
  if (nesting > limits::kFormulaNesting) {
    throw ValueError("a dimension may nest ", limits::kFormulaNesting,
                     " deep, and this one nests deeper");
  }
  const bool is_negative = scanner.Accept("-");
  if (scanner.Peek() >= '0' && scanner.Peek() <= '9') {
    // With its sign, since the lowest number has no opposite.
    const Scalar number = Scalar::Parse(Str(is_negative ? "-" : "", scanner.Digits()));
    if (number.type() != Int(64)) throw ValueError("the size ", number, " overflows 64 bits");
    return number.as<int64_t>();
  }
  if (is_negative) return -ParseFactor(scanner, nesting + 1);
  if (scanner.Accept("(")) {
    Dim inner = ParseSum(scanner, nesting + 1);
    scanner.Expect(")");
    return inner;
  }
  std::string name = scanner.Name();
  return scanner.Accept("(") ? ParseCall(name, scanner, nesting + 1) : Dim::Symbol(std::move(name));
}

Dim ParseProduct(Scanner& scanner, int nesting) {
  Dim product = ParseFactor(scanner, nesting);
  while (scanner.Accept("*")) product *= ParseFactor(scanner, nesting);
  return product;
}

Dim ParseSum(Scanner& scanner, int nesting) {
  Dim sum = ParseProduct(scanner, nesting);
  // A minus sign is left for ParseFactor, which negates what follows.
  while (scanner.Accept("+") || scanner.Peek() == '-') sum += ParseProduct(scanner, nesting);
  return sum;
}

std::string AtomStr(const Expr& atom) {
  return atom.is(IrNodeTy::Var) ? QuoteName(atom.name()) : atom.str();
}

std::string SumStr(const Dim& dim) {
  std::string text;
  const auto append = [&](const std::string& addend) {
    if (text.empty()) {
      text = addend;
    } else {
      text += addend[0] == '-' ? " - " + addend.substr(1) : " + " + addend;
    }
  };
  for (const Dim::Term& term : dim.terms()) {
    std::string factor = Str(term.coefficient, "*");
    if (term.coefficient == 1) factor = "";
    if (term.coefficient == -1) factor = "-";
    append(factor + Join(term.atoms, "*", AtomStr));
  }
  if (dim.constant() != 0 || text.empty()) append(Str(dim.constant()));
  return text;
}

}  // namespace

Dim Dim::Parse(Scanner& scanner) { return ParseSum(scanner, 0); }

// Builders print sizes too, on the caller's stack, and each level takes about a kilobyte of it.
std::string Dim::str() const {
  constexpr int kShallow = 16;
  const auto is_shallow = [](const Term& term) {
    return std::ranges::all_of(term.atoms,
                               [](const Expr& atom) { return atom.depth() < kShallow; });
  };
  if (std::ranges::all_of(terms_, is_shallow)) return SumStr(*this);
  return OnDeepStack([&] { return SumStr(*this); });
}

std::string Brief(const Dim& size) {
  constexpr int kDeepest = 3;
  return size.expr().depth() > kDeepest ? "?" : size.str();
}

}  // namespace cinn::ir
