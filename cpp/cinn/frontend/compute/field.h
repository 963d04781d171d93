// The values of an expression for all its indices at once, as a tensor.
#pragma once

#include <string_view>
#include <vector>

#include "cinn/graph/builder.h"

namespace cinn::compute {

using AxisList = std::vector<ir::Expr>;

/// A tensor with a dimension for each axis that the expression depends on, and for no other. They
/// are in the order of what was read, so that a transpose is needed only where two orders meet.
struct Field {
  graph::Variable tensor;
  AxisList axes;
  /// Whether a gradient may pass through it.
  bool is_differentiable = false;
  /// Whether it stems from reads that give any value where a selection does not want them.
  bool has_filler = false;
  /// The number of enclosing conditions that stop the gradient before it leaves this field.
  size_t shields = 0;
};

ir::AxisSet SetOf(const AxisList& axes);
Shape ExtentsOf(const AxisList& axes);
/// The axes of all the fields, in the order of the one that has most.
AxisList JointAxes(const std::vector<Field>& fields);

/// The tensor of `field` with a dimension for each of `axes`, along which it is repeated if need
/// be.
graph::Variable Stretched(graph::Builder& b, const Field& field, const AxisList& axes);

/// A field of `tensor`, which has been made from `operands`.
Field Derived(graph::Variable tensor, AxisList axes, const std::vector<Field>& operands);

Field Constant(graph::Builder& b, Scalar value, Type type);
Field Elementwise(graph::Builder& b, std::string_view op_type, const std::vector<Field>& operands,
                  graph::Attributes attributes = {});
/// `over` may have axes that `field` lacks.
Field Reduced(graph::Builder& b, std::string_view op_type, const Field& field,
              const AxisList& over);
/// The sum of the products over axes that both fields have.
Field Contracted(graph::Builder& b, const Field& x, const Field& y, const AxisList& over);

}  // namespace cinn::compute
