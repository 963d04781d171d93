// Sizes and indices: polynomials with 64-bit coefficients, always in normal form.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cinn/ir/expr.h"

namespace cinn {
class Scanner;
}  // namespace cinn

namespace cinn::ir {

/// A constant plus terms. A term is a coefficient times atoms, and an atom is a symbol, an axis,
/// or a floor division, remainder, min or max of Dims. Arithmetic that overflows throws.
class Dim {
 public:
  struct Term {
    int64_t coefficient;
    std::vector<Expr> atoms;  // Sorted.
    bool operator==(const Term&) const = default;
  };

  Dim() = default;
  template <std::integral T>
  Dim(T value) : constant_(static_cast<int64_t>(value)) {}
  explicit Dim(Term term);

  /// A size that a call's inputs give. It is never negative.
  static Dim Symbol(std::string name);
  /// The inverse of `expr()`. Any other int64 expression becomes an atom.
  static Dim Of(const Expr& expr);
  /// The inverse of `str()`. A name after `$` stands for the last of `run_time_symbols` to have it.
  static Dim Parse(Scanner& scanner, std::span<const Expr> run_time_symbols = {});

  bool is_constant() const { return terms_.empty(); }
  /// The constant part.
  int64_t constant() const { return constant_; }
  /// Highest degree first.
  const std::vector<Term>& terms() const { return terms_; }
  AxisSet axes() const;
  Expr expr() const;
  std::string str() const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a) { return a * -1; }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
  Dim& operator+=(const Dim& other) { return *this = *this + other; }
  Dim& operator*=(const Dim& other) { return *this = *this * other; }
  bool operator==(const Dim&) const = default;

 private:
  void Normalize();

  int64_t constant_ = 0;
  std::vector<Term> terms_;
};

using Shape = std::vector<Dim>;

Dim ElementCount(std::span<const Dim> shape);

/// `dividend` is `quotient * divisor + remainder`, where the quotient takes every term that the
/// divisor goes into exactly.
struct Division {
  Dim quotient;
  Dim remainder;
};
Division Divide(const Dim& dividend, const Dim& divisor);
std::optional<Dim> ExactQuotient(const Dim& dividend, const Dim& divisor);

/// Throws if `size` is past the limits on formulas, within which they are cheap to evaluate and
/// print.
void CheckFormula(const Dim& size);

/// Adds to `symbols` those of `dim`, and of their limits, that it lacks.
void CollectSymbols(const Dim& dim, std::vector<Expr>& symbols);

/// The value of `dim` where `symbols[i]` is `values[i]`.
int64_t Evaluate(const Dim& dim, std::span<const Expr> symbols, std::span<const int64_t> values);

/// A stand-in for heuristics: the value when every symbol has a typical size. It is at least 1 if
/// `size` is symbolic, so that heuristics may divide by it.
double Estimate(const Dim& size);
/// `stride` or its negative, whichever has a positive leading coefficient.
Dim Forward(const Dim& stride);
/// The same, for deciding what fits: a symbolic size counts as infinite.
double AtWorst(const Dim& size);

/// For people. A long formula says less than a question mark.
std::string Brief(const Dim& size);

}  // namespace cinn::ir

namespace cinn {
using ir::Dim;
using ir::Shape;
}  // namespace cinn
