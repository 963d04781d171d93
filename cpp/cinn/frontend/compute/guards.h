// What is known where a part of an expression is evaluated: the conditions of the selections around
// it, and that the ranges of the indices are not empty.
#pragma once

#include <optional>
#include <vector>

#include "cinn/frontend/compute/field.h"

namespace cinn::compute {

struct Guards {
  struct Condition {
    Field test;
    bool outcome;
  };

  std::vector<Condition> conditions;
  /// None of these formulas is negative.
  Shape facts;

  /// Where a value over `axes` is wanted, or nothing if it always is. If `is_exact` is false, the
  /// conditions on further axes are left out, which saves a reduction over those.
  std::optional<Field> Wanted(graph::Builder& b, const AxisList& axes, bool is_exact) const;

  /// `operand`, with ones where a value over `axes` is not wanted. The gradient of a branch that is
  /// not chosen is 0 times a derivative, which may be NaN. This selection drops it.
  Field Shielded(graph::Builder& b, const Field& operand, const AxisList& axes) const;
};

}  // namespace cinn::compute
