// Appends ops by their methods. It has those that layers and passes are written with, and the
// loops, branches and run-time sizes. `Op` appends any other.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cinn/graph/nested_values.h"
#include "cinn/graph/program_builder.h"

namespace cinn::graph {

class Builder : public ProgramBuilder {
 public:
  using ProgramBuilder::ProgramBuilder;
  using In = const Variable&;
  using Axes = std::vector<int>;

  /// Append, for an op with one result.
  Variable Op(std::string_view op_type, Variables inputs, Attributes attributes = {}) {
    return Append(op_type, std::move(inputs), std::move(attributes)).at(0);
  }

  Variable Abs(In x) { return Op("abs", {x}); }
  Variable Identity(In x) { return Op("identity", {x}); }
  Variable Sqrt(In x) { return Op("sqrt", {x}); }
  Variable Exp(In x) { return Op("exp", {x}); }
  Variable Erf(In x) { return Op("erf", {x}); }
  Variable Log(In x) { return Op("log", {x}); }
  Variable IsNan(In x) { return Op("isnan", {x}); }

  // With `axis` -1, shapes align as in NumPy. Otherwise the operand of lower rank starts at that
  // axis of the other.
  Variable Add(In x, In y, int axis = -1) { return Binary("elementwise_add", x, y, axis); }
  Variable Subtract(In x, In y, int axis = -1) { return Binary("subtract", x, y, axis); }
  Variable Multiply(In x, In y, int axis = -1) { return Binary("elementwise_mul", x, y, axis); }
  Variable Divide(In x, In y, int axis = -1) { return Binary("divide", x, y, axis); }
  Variable Max(In x, In y, int axis = -1) { return Binary("max", x, y, axis); }
  Variable Min(In x, In y, int axis = -1) { return Binary("min", x, y, axis); }
  Variable LogicalOr(In x, In y, int axis = -1) { return Binary("logical_or", x, y, axis); }
  Variable BitwiseAnd(In x, In y, int axis = -1) { return Binary("bitwise_and", x, y, axis); }
  Variable Equal(In x, In y, int axis = -1) { return Binary("equal", x, y, axis); }
  Variable GreaterThan(In x, In y, int axis = -1) { return Binary("greater_than", x, y, axis); }

  Variable Cast(In x, Type type) { return Op("cast", {x}, {attr::kDtype(type)}); }
  Variable Cast(In x, std::string_view dtype) { return Cast(x, DtypeFor("cast", dtype)); }
  Variable BitcastConvert(In x, std::string_view dtype);
  Variable Select(In condition, In true_value, In false_value);
  Variable Scale(In x, Scalar scale = 1.0, Scalar bias = 0.0, bool bias_after_scale = true);

  /// From a vector of numbers, or of such vectors of one length, to any depth.
  template <class T>
  Variable Constant(const std::vector<T>& values, const std::string& name = {},
                    std::string_view dtype = {}) {
    const NestedValues nested = Blaming("assign_value", [&] { return NestedValues(values); });
    const Type type = dtype.empty() ? nested.type() : DtypeFor("assign_value", dtype);
    return Constant(nested.ToTensor(type), name);
  }
  Variable Constant(const Tensor& values, const std::string& name = {});

  Variable Reshape(In x, Shape shape) {
    return Op("reshape", {x}, {attr::kShape(std::move(shape))});
  }
  Variable Transpose(In x, const Axes& axis);
  Variable Concat(Variables xs, int axis = 0) {
    return Op("concat", std::move(xs), {attr::kAxis(axis)});
  }
  /// An amount for each axis. A negative one cuts. The modes are those of NumPy.
  Variable Pad(In x, Shape before, Shape after, Scalar value = 0, std::string mode = "constant");

  // Loops and branches. A body appends to this builder, and may read any earlier value. One whose
  // results change their lengths is called again, with symbols for those.
  using Counted = std::function<Variables(const Dim& index, const Variables& carried)>;
  /// The carried values after `body` has run for each index of Python's `range(start, stop, step)`.
  Variables ForLoop(const Dim& start, const Dim& stop, const Counted& body,
                    const Variables& initial, const Dim& step = 1);
  /// `test` is called twice: for the initial values, and for those that `body` gives.
  Variables WhileLoop(const std::function<Variable(const Variables&)>& test, const Body& body,
                      const Variables& initial);
  Variables Cond(In predicate, const std::function<Variables()>& if_true,
                 const std::function<Variables()>& if_false);
  /// The results of `body` for each index below `count`, stacked along a new first axis.
  Variables Map(const Dim& count, const std::function<Variables(const Dim& index)>& body);

  // Run-time sizes.
  /// The one element of `x`. The call fails if it is negative, or above `most`.
  Dim SizeOf(In x, const std::optional<Dim>& most = {});
  /// The same for an integer of either sign, such as an index or the bound of a loop.
  Dim IntegerOf(In x);
  /// The value of `size`, as a 0-D tensor.
  Variable ValueOf(const Dim& size, Type type = Int(64));
  /// The positions of the elements that are not zero, in order, as a row for each axis of `x`.
  Variable NonZero(In x);

  // Reads and writes at run-time positions. A negative one counts from the end.
  /// NumPy's `x[index]`, for positions along the first axes.
  Variable Pick(In x, const Shape& index);
  /// `x` with `values` written from `starts` on. They line up with the last axes of `x`, and the
  /// starts with the first. Where nothing needs the old `x`, this costs only what it writes.
  Variable Update(In x, const Shape& starts, In values);

 protected:
  static Ints ToInts(const Axes& axes) { return {axes.begin(), axes.end()}; }
  /// The dtype of that name. An error names the op.
  static Type DtypeFor(std::string_view op_type, std::string_view dtype);

  Variable Binary(std::string_view op_type, In x, In y, int axis) {
    return Op(op_type, {x, y}, {attr::kAxis(axis)});
  }
};

}  // namespace cinn::graph
