#include "cinn/ir/dim.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "cinn/common/error.h"
#include "cinn/common/limits.h"
#include "cinn/ir/build.h"
#include "cinn/ir/symbol.h"

namespace cinn::ir {
namespace {

using Term = Dim::Term;

int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    throw ValueError("the size ", a, " + ", b, " overflows 64 bits");
  }
  return sum;
}

int64_t CheckedMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    throw ValueError("the size ", a, " * ", b, " overflows 64 bits");
  }
  return product;
}

void CheckTermCount(size_t count) {
  if (count <= limits::kFormulaTerms) return;
  throw ValueError("expected a size's formula of at most ", limits::kFormulaTerms, " terms, got ",
                   count);
}

int64_t FloorQuotient(int64_t a, int64_t positive) {
  return a / positive - (a % positive < 0 ? 1 : 0);
}

// By structure, never by address, so that every process generates the same code.
bool AtomBefore(const Expr& a, const Expr& b) {
  if (a == b) return false;
  return std::forward_as_tuple(a.node_type(), a.name(), a.payload(), a.hash()) <
         std::forward_as_tuple(b.node_type(), b.name(), b.payload(), b.hash());
}

// A monomial order: multiplying by an atom preserves it, which is why Divide ends.
bool TermBefore(const Term& a, const Term& b) {
  if (a.atoms.size() != b.atoms.size()) return a.atoms.size() > b.atoms.size();
  return std::ranges::lexicographical_compare(a.atoms, b.atoms, AtomBefore);
}

std::optional<Term> TermQuotient(const Term& a, const Term& b) {
  // The processor traps on the lowest integer over -1.
  const bool negates = b.coefficient == -1;
  if (!negates && a.coefficient % b.coefficient != 0) return {};
  if (!std::ranges::includes(a.atoms, b.atoms, AtomBefore)) return {};
  Term quotient{negates ? CheckedMultiply(a.coefficient, -1) : a.coefficient / b.coefficient, {}};
  std::ranges::set_difference(a.atoms, b.atoms, std::back_inserter(quotient.atoms), AtomBefore);
  return quotient;
}

template <class Number>
Number Apply(IrNodeTy kind, Number a, Number b) {
  if (kind == IrNodeTy::IndexMin) return std::min(a, b);
  if (kind == IrNodeTy::IndexMax) return std::max(a, b);
  // A divisor is zero only where the dividend indexes an empty tensor.
  const Number divisor = std::max<Number>(b, 1);
  Number quotient = 0;
  if constexpr (std::integral<Number>) {
    if (kind == IrNodeTy::Sum) return CheckedAdd(a, b);
    if (kind == IrNodeTy::Product) return CheckedMultiply(a, b);
    quotient = FloorQuotient(a, divisor);
  } else {
    if (kind == IrNodeTy::Sum) return a + b;
    if (kind == IrNodeTy::Product) return a * b;
    quotient = std::floor(a / divisor);
  }
  return kind == IrNodeTy::IndexDiv ? quotient : a - quotient * divisor;
}

// Each call of a program evaluates its sizes, so these allocate nothing.
template <class Number, class ValueOfSymbol>
Number ValueOf(const Expr& node, const ValueOfSymbol& value_of_symbol) {
  if (node.is_constant()) return static_cast<Number>(node.payload());
  const IrNodeTy kind = node.node_type();
  if (kind < IrNodeTy::Sum || kind > IrNodeTy::IndexMax) return value_of_symbol(node);
  auto value = ValueOf<Number>(node.operand(0), value_of_symbol);
  for (const Expr& operand : std::span(node.operands()).subspan(1))
    value = Apply(kind, value, ValueOf<Number>(operand, value_of_symbol));
  return value;
}

template <class Number, class ValueOfSymbol>
Number ValueOf(const Dim& dim, const ValueOfSymbol& value_of_symbol) {
  auto sum = static_cast<Number>(dim.constant());
  for (const Term& term : dim.terms()) {
    auto product = static_cast<Number>(term.coefficient);
    for (const Expr& atom : term.atoms)
      product = Apply(IrNodeTy::Product, product, ValueOf<Number>(atom, value_of_symbol));
    sum = Apply(IrNodeTy::Sum, sum, product);
  }
  return sum;
}

/// A symbol with a limit is taken to lie halfway to it, as a loop's counter does on average.
class TypicalValues {
 public:
  explicit TypicalValues(double typical) : typical_(typical) {}

  double operator()(const Expr& symbol) const {
    if (!IsRunTimeSymbol(symbol) || symbol.operands().empty()) return typical_;
    if (const auto known = known_.find(symbol); known != known_.end()) return known->second;
    const double half = std::floor(ValueOf<double>(symbol.operand(0), *this) / 2);
    return known_[symbol] = std::max(half, 0.0);
  }

 private:
  double typical_;
  mutable std::unordered_map<Expr, double> known_;
};

}  // namespace

Dim::Dim(Term term) {
  if (term.atoms.empty()) {
    constant_ = term.coefficient;
  } else if (term.coefficient != 0) {
    terms_.push_back(std::move(term));
  }
}

Dim Dim::Symbol(std::string name) {
  if (name.empty()) throw ValueError("a symbolic dimension needs a name, got an empty string");
  return Of(Var(std::move(name), Int(64)));
}

Dim Dim::Of(const Expr& expr) {
  if (expr.is_constant()) return expr.payload();
  const std::vector<Expr>& operands = expr.operands();
  if (expr.is(IrNodeTy::Product)) {
    return Dim(Term{operands[0].payload(), {operands.begin() + 1, operands.end()}});
  }
  if (!expr.is(IrNodeTy::Sum)) return Dim(Term{1, {expr}});
  Dim sum;
  for (const Expr& operand : operands) {
    Dim part = Of(operand);
    sum.constant_ += part.constant_;
    std::ranges::move(part.terms_, std::back_inserter(sum.terms_));
  }
  return sum;
}

Expr Dim::expr() const {
  std::vector<Expr> addends;
  for (const Term& term : terms_) {
    if (term.coefficient == 1 && term.atoms.size() == 1) {
      addends.push_back(term.atoms[0]);
      continue;
    }
    std::vector<Expr> factors = {ConstFromBits(Int(64), term.coefficient)};
    factors.insert(factors.end(), term.atoms.begin(), term.atoms.end());
    addends.push_back(Expr::Make(IrNodeTy::Product, Int(64), std::move(factors)));
  }
  if (constant_ != 0 || addends.empty()) addends.push_back(ConstFromBits(Int(64), constant_));
  return addends.size() == 1 ? addends[0] : Expr::Make(IrNodeTy::Sum, Int(64), std::move(addends));
}

AxisSet Dim::axes() const {
  AxisSet axes = 0;
  for (const Term& term : terms_) {
    for (const Expr& atom : term.atoms) axes |= atom.axes();
  }
  return axes;
}

void Dim::Normalize() {
  if (terms_.size() < 2) return;
  if (!std::ranges::is_sorted(terms_, TermBefore)) std::ranges::sort(terms_, TermBefore);
  for (size_t i = 1; i < terms_.size(); ++i) {
    if (terms_[i].atoms != terms_[i - 1].atoms) continue;
    terms_[i].coefficient =
        CheckedAdd(terms_[i].coefficient, std::exchange(terms_[i - 1].coefficient, 0));
  }
  std::erase_if(terms_, [](const Term& term) { return term.coefficient == 0; });
}

Dim operator+(const Dim& a, const Dim& b) {
  Dim sum = a;
  sum.constant_ = CheckedAdd(a.constant_, b.constant_);
  if (b.is_constant()) return sum;
  const auto added = sum.terms_.insert(sum.terms_.end(), b.terms_.begin(), b.terms_.end());
  if (a.terms_.size() > 16) std::ranges::inplace_merge(sum.terms_, added, TermBefore);
  sum.Normalize();
  CheckTermCount(sum.terms_.size());
  return sum;
}

Dim operator*(const Dim& a, const Dim& b) {
  Dim product = CheckedMultiply(a.constant_, b.constant_);
  const auto add_scaled = [&](const Dim& dim, int64_t factor) {
    if (factor == 0) return;
    for (const Term& term : dim.terms_) {
      product.terms_.push_back({CheckedMultiply(term.coefficient, factor), term.atoms});
    }
  };
  if (!a.is_constant() && !b.is_constant()) {
    CheckTermCount(a.terms_.size() * b.terms_.size());
    if (a.terms_[0].atoms.size() + b.terms_[0].atoms.size() > limits::kFormulaDegree) {
      throw ValueError("expected a size's formula with at most ", limits::kFormulaDegree,
                       " factors in a term, got more");
    }
  }
  add_scaled(a, b.constant_);
  add_scaled(b, a.constant_);
  for (const Term& left : a.terms_) {
    for (const Term& right : b.terms_) {
      Term term{CheckedMultiply(left.coefficient, right.coefficient), {}};
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(term.atoms), AtomBefore);
      product.terms_.push_back(std::move(term));
    }
  }
  if (!a.is_constant() && !b.is_constant()) product.Normalize();
  return product;
}

Dim ElementCount(std::span<const Dim> shape) {
  if (std::ranges::count(shape, Dim(0)) != 0) return 0;
  Dim count = 1;
  for (const Dim& extent : shape) count *= extent;
  return count;
}

Division Divide(const Dim& dividend, const Dim& divisor) {
  if (divisor == 0) return {0, dividend};
  const Term leading = divisor.is_constant() ? Term{divisor.constant(), {}} : divisor.terms()[0];
  Division result{0, dividend};
  for (size_t i = 0; i < result.remainder.terms().size();) {
    if (const auto term = TermQuotient(result.remainder.terms()[i], leading)) {
      result.quotient += Dim(*term);
      result.remainder += -Dim(*term) * divisor;
    } else {
      ++i;
    }
  }
  if (divisor.is_constant() && divisor.constant() > 0) {
    const int64_t whole = FloorQuotient(result.remainder.constant(), divisor.constant());
    result.quotient += whole;
    result.remainder += -(whole * divisor);
  }
  return result;
}

std::optional<Dim> ExactQuotient(const Dim& dividend, const Dim& divisor) {
  Division division = Divide(dividend, divisor);
  if (divisor == 0 || division.remainder != 0) return {};
  return std::move(division.quotient);
}

void CheckFormula(const Dim& size) {
  if (size.is_constant()) return;
  std::vector<Expr> waiting = {size.expr()};
  if (waiting[0].depth() > limits::kFormulaDepth)
    throw ValueError("expected a size's formula at most ", limits::kFormulaDepth,
                     " deep, got more");
  for (int64_t parts = 0; !waiting.empty(); ++parts) {
    if (parts == limits::kFormulaParts)
      throw ValueError("expected a size's formula of at most ", parts, " parts, got more");
    const Expr node = std::move(waiting.back());
    waiting.pop_back();
    if (node.is(IrNodeTy::Var)) continue;  // Its limit is checked where it is defined.
    waiting.insert(waiting.end(), node.operands().begin(), node.operands().end());
  }
}

void CollectSymbols(const Dim& dim, std::vector<Expr>& symbols) {
  for (const Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (atom.is(IrNodeTy::Var)) {
        if (std::ranges::count(symbols, atom) != 0) continue;
        symbols.push_back(atom);
      }
      for (const Expr& operand : atom.operands()) CollectSymbols(Dim::Of(operand), symbols);
    }
  }
}

int64_t Evaluate(const Dim& dim, std::span<const Expr> symbols, std::span<const int64_t> values) {
  return ValueOf<int64_t>(dim, [&](const Expr& symbol) {
    const auto found = std::ranges::find(symbols, symbol);
    if (found == symbols.end()) throw InternalError("the symbol ", symbol, " has no value");
    return values[found - symbols.begin()];
  });
}

// A size such as n - 4096 says that its symbols are larger than is typical.
double Estimate(const Dim& size) {
  if (size.is_constant()) return static_cast<double>(size.constant());
  for (const double typical : {0x1p9, 0x1p13, 0x1p17, 0x1p21}) {
    const auto value = ValueOf<double>(size, TypicalValues(typical));
    if (value >= 1) return value;
  }
  return 1;
}

Dim Forward(const Dim& stride) {
  const int64_t leading = stride.is_constant() ? stride.constant() : stride.terms()[0].coefficient;
  return leading < 0 ? -stride : stride;
}

double AtWorst(const Dim& size) { return size.is_constant() ? Estimate(size) : INFINITY; }

}  // namespace cinn::ir
