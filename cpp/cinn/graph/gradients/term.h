// A variable with operators, so that a derivative reads as its formula.
#pragma once

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {

class Term {
 public:
  /// A number takes the dtype of the term that it meets.
  Term(double number) : number_(number) {}
  Term(Builder& b, Variable value) : b_(&b), value_(std::move(value)) {}

  const Variable& value() const { return value_; }

  friend Term Apply(std::string_view op, const Term& x) { return x.Of(x.b_->Op(op, {x.value_})); }
  friend Term Apply(std::string_view op, const Term& x, const Term& y) {
    const Term& known = x.b_ != nullptr ? x : y;
    return known.Of(known.b_->Op(op, {x.Like(known), y.Like(known)}));
  }
  /// One of the choices must be no number.
  friend Term Where(const Term& condition, const Term& x, const Term& y) {
    const Term& known = x.b_ != nullptr ? x : y;
    return known.Of(known.b_->Op("select", {condition.value_, x.Like(known), y.Like(known)}));
  }

  friend Term operator-(const Term& x) { return Apply("negative", x); }
  friend Term operator+(const Term& x, const Term& y) { return Apply("elementwise_add", x, y); }
  friend Term operator-(const Term& x, const Term& y) { return Apply("subtract", x, y); }
  friend Term operator*(const Term& x, const Term& y) { return Apply("elementwise_mul", x, y); }
  friend Term operator/(const Term& x, const Term& y) { return Apply("divide", x, y); }
  friend Term operator<(const Term& x, const Term& y) { return Apply("less_than", x, y); }
  friend Term operator>(const Term& x, const Term& y) { return Apply("greater_than", x, y); }
  friend Term operator>=(const Term& x, const Term& y) { return Apply("greater_equal", x, y); }
  friend Term operator&(const Term& x, const Term& y) { return Apply("logical_and", x, y); }
  friend Term operator|(const Term& x, const Term& y) { return Apply("logical_or", x, y); }
  friend Term Equals(const Term& x, const Term& y) { return Apply("equal", x, y); }

 private:
  Term Of(Variable value) const { return {*b_, std::move(value)}; }
  Variable Like(const Term& other) const {
    return b_ != nullptr ? value_ : Fill(*other.b_, {}, number_, other.value_.type());
  }

  Builder* b_ = nullptr;
  Variable value_;
  double number_ = 0;
};

}  // namespace cinn::graph::ops
