// The one expression type: immutable, typed, reference-counted and interned, so equal expressions
// are the same node and common subexpressions are shared for free.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cinn/common/scalar.h"
#include "cinn/common/type.h"

namespace cinn::ir {

// clang-format off
enum class IrNodeTy : uint8_t {
  // Constants. The payload holds the bits; a StringImm has a name instead.
  IntImm, UIntImm, FloatImm, StringImm,
  Var,   // A symbol or a local variable.
  Axis,  // (extent). A loop variable in [0, extent). The payload is its number.

  // What one machine instruction does. Integers wrap. Div and Mod truncate and need a divisor that
  // cannot trap, Shl and Shr a count below the width, and Cast a value in range; the Builtins of
  // like names take anything. Min and Max pass NaN on.
  Add, Sub, Mul, Div, Mod, Min, Max, EQ, NE, LT, LE, GT, GE, And, Or, Xor, Shl, Shr,
  Minus, Not, Select, Cast, Bitcast,

  Call,    // The payload is a Builtin.
  Load,    // (offset, guard). The payload is the buffer. Where the guard fails, reads nothing.
  Reduce,  // (body, axes...). The payload is the IrNodeTy that combines. Binds its axes.
  After,   // (effect, value). `value`, but `effect` is evaluated too.
  Guarded, // (condition, value). It is written in place, and only where `condition` holds.
  Rare,    // (condition, value, a, b). `value`, or where `condition` holds the Builtin in the
           // payload, applied to (a, b) out of line.

  // Index arithmetic, which never overflows and which `Dim` keeps in normal form.
  Sum, Product, IndexDiv, IndexMod, IndexMin, IndexMax,
  IndexNegative,  // (index). Whether it is below zero.
  CheckedIndex,   // (value, extent, guard). In [0, extent), or else 0 and the call fails.
                  // The payload is a Check.
};
// clang-format on

/// A set of axes, one bit for each number.
using AxisSet = uint64_t;
inline constexpr int kMaxAxes = 64;

struct Node;

class Expr {
 public:
  Expr() = default;
  explicit Expr(int32_t value);
  explicit Expr(float value);
  explicit Expr(std::string_view text);
  Expr(const Expr& other);
  Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Expr& operator=(Expr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Expr();

  /// The node with these fields, unchecked. build.h has the typed constructors.
  static Expr Make(IrNodeTy kind, Type type, std::vector<Expr> operands, int64_t payload = 0,
                   std::string name = {});

  bool defined() const { return node_ != nullptr; }
  IrNodeTy node_type() const;
  bool is(IrNodeTy kind) const { return node_type() == kind; }
  Type type() const;
  const std::vector<Expr>& operands() const;
  const Expr& operand(size_t i) const { return operands()[i]; }
  int64_t payload() const;
  const std::string& name() const;
  /// The axes that the value depends on.
  AxisSet axes() const;
  /// The length of the longest path to a leaf.
  int depth() const;
  /// Depends on the structure alone, so it is the same in every process.
  uint64_t hash() const;

  bool is_constant() const { return node_type() <= IrNodeTy::FloatImm; }
  Scalar constant() const { return Scalar::FromBits(payload(), type()); }
  bool is_true() const { return is_constant() && payload() != 0; }
  bool is_false() const { return is_constant() && payload() == 0; }

  std::string str() const;
  /// Whether both are the same expression. `Eq` builds a comparison.
  bool operator==(const Expr&) const = default;

 private:
  static void Free(Node* node) noexcept;

  Node* node_ = nullptr;
};

struct Node {
  IrNodeTy kind;
  Type type;
  std::vector<Expr> operands;
  int64_t payload;
  std::string name;
  uint64_t hash;
  AxisSet axes = 0;
  int depth = 0;
  std::atomic<int> references = 1;
  Node* next = nullptr;  // In its bucket of the table; once dead, in the list to free.
};

inline Expr::Expr(const Expr& other) : node_(other.node_) {
  if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
}
inline Expr::~Expr() {
  if (node_ != nullptr && node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    Free(node_);
}
inline IrNodeTy Expr::node_type() const { return node_->kind; }
inline Type Expr::type() const { return node_->type; }
inline const std::vector<Expr>& Expr::operands() const { return node_->operands; }
inline int64_t Expr::payload() const { return node_->payload; }
inline const std::string& Expr::name() const { return node_->name; }
inline AxisSet Expr::axes() const { return node_->axes; }
inline int Expr::depth() const { return node_->depth; }
inline uint64_t Expr::hash() const { return node_->hash; }

constexpr uint64_t HashCombine(uint64_t seed, uint64_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15 + seed;
  return mixed ^ (mixed >> 29);
}

constexpr bool IsComparison(IrNodeTy kind) { return kind >= IrNodeTy::EQ && kind <= IrNodeTy::GE; }

inline bool Has(AxisSet set, const Expr& axis) { return (set & axis.axes()) != 0; }
constexpr bool IsSubset(AxisSet part, AxisSet whole) { return (part & ~whole) == 0; }

}  // namespace cinn::ir

template <>
struct std::hash<cinn::ir::Expr> {
  size_t operator()(const cinn::ir::Expr& expr) const noexcept { return expr.hash(); }
};
