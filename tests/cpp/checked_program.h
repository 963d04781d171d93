// Builds a program and, beside it, works out each of its values with plain loops.
#pragma once

#include <functional>
#include <random>
#include <vector>

#include "cinn/cinn.h"

namespace cinn::testing {

using frontend::Ints;

/// A variable and the row-major elements that it must have.
struct Value {
  frontend::Variable variable;
  Ints shape;
  std::vector<double> elements;

  /// Extra leading positions are ignored, and an axis of length 1 stretches.
  double At(const Ints& index) const;
};

/// Inputs are small whole numbers, so that sums are exact in any order.
class CheckedProgram {
 public:
  explicit CheckedProgram(int seed = 1) : random_(seed) {}

  /// A new symbol, which the inputs that use it will give this value.
  Dim Symbol(int64_t value);
  Value Input(const Shape& shape, Type type = Float(32));
  Value Fill(const Shape& shape, double value);

  Value Add(const Value& x, const Value& y);
  Value Subtract(const Value& x, const Value& y);
  Value Multiply(const Value& x, const Value& y);
  Value Max(const Value& x, const Value& y);
  Value Less(const Value& x, const Value& y);
  Value Select(const Value& condition, const Value& x, const Value& y);
  /// To a type that holds every element.
  Value Cast(const Value& x, Type type);

  Value ReduceSum(const Value& x, int axis, bool keep_dim = false);
  Value ReduceMax(const Value& x, int axis, bool keep_dim = false);

  Value Reshape(const Value& x, const Shape& shape);
  Value BroadcastTo(const Value& x, const Shape& shape);
  Value Transpose(const Value& x, const std::vector<int>& axes);
  Value Reverse(const Value& x, int axis);
  Value Slice(const Value& x, int axis, int64_t start, int64_t stride);
  Value Concat(const Value& x, const Value& y, int axis);
  /// A copy that a PackedFunc makes, which nothing fuses with.
  Value OpaqueCopy(const Value& x);

  /// The program so far. The builder is left empty.
  frontend::Program Build() { return builder_.Build(); }
  /// Compiles `program`, and checks the values in `fetched` and those that no op reads.
  void ExpectRightValues(const frontend::Program& program, const frontend::IdSet& fetched,
                         const compiler::PassNames& passes) const;

 protected:
  std::mt19937 random_;

 private:
  Value Record(frontend::Variable variable, const std::function<double(const Ints&)>& element_at);
  Value Pointwise(frontend::Variable variable, const Value& x, const Value& y,
                  double (*function)(double, double));
  Value Fold(frontend::Variable variable, const Value& x, int axis, bool keep_dim,
             double (*function)(double, double));

  frontend::NetBuilder builder_;
  std::vector<ir::Expr> symbols_;
  Ints symbol_values_;
  std::vector<Tensor> feeds_;
  std::vector<Value> values_;
};

}  // namespace cinn::testing
