// What NetBuilder::Compute takes: one element of a tensor, as an expression over its indices.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::compute {

class Expression;
using Expressions = std::vector<Expression>;

/// An elementwise op of the op table, such as "atan2", on single elements.
Expression Apply(std::string_view op_type, Expressions operands);

/// An ir::Expr that knows whether it is *weak*. Numbers, sizes, indices, comparisons and what is
/// made of them alone are weak: they are bool, int64 or float64 until they meet an element of a
/// tensor, and then take its dtype.
class Expression {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Expression(T number) : Expression(Scalar(number)) {}
  Expression(Scalar number);
  Expression(const Dim& size);
  /// The one element of `x`.
  Expression(const graph::Variable& x);
  Expression(ir::Expr node);

  const ir::Expr& node() const { return node_; }
  Type type() const;
  bool is_weak() const { return is_weak_; }

  using In = const Expression&;
  friend Expression operator+(In a, In b) { return Apply("elementwise_add", {a, b}); }
  friend Expression operator-(In a, In b) { return Apply("subtract", {a, b}); }
  friend Expression operator*(In a, In b) { return Apply("elementwise_mul", {a, b}); }
  /// Integers truncate.
  friend Expression operator/(In a, In b) { return Apply("divide", {a, b}); }
  /// The result has the divisor's sign, so that `(i - 1) % n` is a position.
  friend Expression operator%(In a, In b) { return Apply("mod", {a, b}); }
  friend Expression operator==(In a, In b) { return Apply("equal", {a, b}); }
  friend Expression operator!=(In a, In b) { return Apply("not_equal", {a, b}); }
  friend Expression operator<(In a, In b) { return Apply("less_than", {a, b}); }
  friend Expression operator<=(In a, In b) { return Apply("less_equal", {a, b}); }
  friend Expression operator>(In a, In b) { return Apply("greater_than", {a, b}); }
  friend Expression operator>=(In a, In b) { return Apply("greater_equal", {a, b}); }
  friend Expression operator&(In a, In b) { return Apply("bitwise_and", {a, b}); }
  friend Expression operator|(In a, In b) { return Apply("bitwise_or", {a, b}); }
  friend Expression operator^(In a, In b) { return Apply("bitwise_xor", {a, b}); }
  friend Expression operator<<(In a, In b) { return Apply("left_shift", {a, b}); }
  friend Expression operator>>(In a, In b) { return Apply("right_shift", {a, b}); }
  friend Expression operator-(In a) { return Apply("negative", {a}); }
  friend Expression operator~(In a) { return Apply("bitwise_not", {a}); }
  friend Expression operator!(In a) { return Apply("logical_not", {a}); }

 private:
  ir::Expr node_;
  bool is_weak_ = true;
};

/// An element of `x`. A negative position counts from the end, and one out of range fails the call.
Expression At(const graph::Variable& x, const Expressions& positions);

/// It is not weak, whatever `x` is.
Expression Cast(const Expression& x, Type type);

/// A read in the branch that is not chosen cannot fail, and that branch adds nothing to a gradient.
inline Expression Select(Expression::In condition, Expression::In a, Expression::In b) {
  return Apply("select", {condition, a, b});
}

inline Expression Maximum(Expression::In a, Expression::In b) { return Apply("max", {a, b}); }
inline Expression Minimum(Expression::In a, Expression::In b) { return Apply("min", {a, b}); }
inline Expression Pow(Expression::In a, Expression::In b) { return Apply("pow", {a, b}); }
inline Expression Abs(Expression::In x) { return Apply("abs", {x}); }
inline Expression Sqrt(Expression::In x) { return Apply("sqrt", {x}); }
inline Expression Exp(Expression::In x) { return Apply("exp", {x}); }
inline Expression Log(Expression::In x) { return Apply("log", {x}); }
inline Expression Sin(Expression::In x) { return Apply("sin", {x}); }
inline Expression Cos(Expression::In x) { return Apply("cos", {x}); }
inline Expression Tanh(Expression::In x) { return Apply("tanh", {x}); }

/// An index to reduce over, from `start` up to `stop`. Those may depend on other indices. As in
/// CINN, two axes are the same if their names and bounds are.
Expression ReduceAxis(const Expression& start, const Expression& stop, std::string name);
inline Expression ReduceAxis(const Expression& extent, std::string name) {
  return ReduceAxis(0, extent, std::move(name));
}

/// A reduction of the op table, such as "reduce_prod". An empty range gives its identity.
Expression Reduce(std::string_view op_type, const Expression& body, const Expressions& axes);
inline Expression ReduceSum(Expression::In body, const Expressions& axes) {
  return Reduce("reduce_sum", body, axes);
}
inline Expression ReduceMax(Expression::In body, const Expressions& axes) {
  return Reduce("reduce_max", body, axes);
}
inline Expression ReduceMin(Expression::In body, const Expressions& axes) {
  return Reduce("reduce_min", body, axes);
}

/// Gives an element from its indices. It is made from a function that takes an Expression for each
/// axis, or all as Expressions.
class ElementFunction {
 public:
  template <class Function>
    requires(!std::is_same_v<Function, ElementFunction>)
  ElementFunction(Function function)
      : call_([function](const Expressions& indices) -> Expression {
          if constexpr (std::is_invocable_v<Function, const Expressions&>) {
            return function(indices);
          } else {
            return Spread(function, indices);
          }
        }) {}

  Expression operator()(const Expressions& indices) const { return call_(indices); }

 private:
  template <class Function, class... Taken>
  static Expression Spread(const Function& function, const Expressions& indices,
                           const Taken&... taken) {
    constexpr size_t kCount = sizeof...(taken);
    if constexpr (std::is_invocable_v<Function, const Taken&...>) {
      if (kCount == indices.size()) return function(taken...);
    } else if constexpr (kCount < 8) {
      if (kCount < indices.size()) return Spread(function, indices, taken..., indices[kCount]);
    }
    throw TypeError("compute: expected a function of ", indices.size(), " indices");
  }

  std::function<Expression(const Expressions&)> call_;
};

}  // namespace cinn::compute
