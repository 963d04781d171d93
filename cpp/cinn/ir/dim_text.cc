// A Dim as text, such as `2*n + max(m - 1, 0)`, and back.
#include <algorithm>
#include <utility>

#include "cinn/common/deep_stack.h"
#include "cinn/common/limits.h"
#include "cinn/common/scanner.h"
#include "cinn/ir/dim.h"
#include "cinn/ir/index.h"
#include "cinn/ir/symbol.h"

namespace cinn::ir {
namespace {

class FormulaParser {
 public:
  FormulaParser(Scanner& scanner, std::span<const Expr> run_time_symbols)
      : scanner_(scanner), run_time_symbols_(run_time_symbols) {}

  Dim Sum(int nesting) {
    Dim sum = Product(nesting);
    // A minus sign is left for Factor, which negates what follows.
    while (scanner_.Accept("+") || scanner_.Peek() == '-') sum += Product(nesting);
    return sum;
  }

 private:
  Dim Product(int nesting) {
    Dim product = Factor(nesting);
    while (scanner_.Accept("*")) product *= Factor(nesting);
    return product;
  }

  Dim Factor(int nesting) {
    if (nesting > limits::kFormulaNesting) {
      throw ValueError("a dimension may nest ", limits::kFormulaNesting,
                       " deep, and this one nests deeper");
    }
    const bool is_negative = scanner_.Accept("-");
    if (scanner_.Peek() >= '0' && scanner_.Peek() <= '9') {
      // With its sign, since the lowest number has no opposite.
      const Scalar number = Scalar::Parse(Str(is_negative ? "-" : "", scanner_.Digits()));
      if (number.type() != Int(64)) throw ValueError("the size ", number, " overflows 64 bits");
      return number.as<int64_t>();
    }
    if (is_negative) return -Factor(nesting + 1);
    if (scanner_.Accept("(")) {
      Dim inner = Sum(nesting + 1);
      scanner_.Expect(")");
      return inner;
    }
    if (scanner_.Accept("$")) return Dim::Of(FindRunTimeSymbol(run_time_symbols_, scanner_.Name()));
    std::string name = scanner_.Name();
    return scanner_.Accept("(") ? Call(name, nesting + 1) : Dim::Symbol(std::move(name));
  }

  Dim Call(const std::string& function, int nesting) {
    const Dim a = Sum(nesting);
    scanner_.Expect(",");
    const Dim b = Sum(nesting);
    scanner_.Expect(")");
    if (function == "min") return Min(a, b);
    if (function == "max") return Max(a, b);
    if (function == "floordiv") return FloorDiv(a, b);
    if (function == "mod") return Mod(a, b);
    throw ValueError("expected min, max, floordiv or mod, got ", Quote(function));
  }

  Scanner& scanner_;
  std::span<const Expr> run_time_symbols_;
};

std::string AtomStr(const Expr& atom) {
  return atom.is(IrNodeTy::Var) && !IsRunTimeSymbol(atom) ? QuoteName(atom.name()) : atom.str();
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

Dim Dim::Parse(Scanner& scanner, std::span<const Expr> run_time_symbols) {
  return FormulaParser(scanner, run_time_symbols).Sum(0);
}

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
