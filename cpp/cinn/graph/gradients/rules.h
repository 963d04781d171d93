// The gradient rules, a file for each kind of op, and what they share. They make PyTorch's choices
// at ties and kinks.
#pragma once

#include "cinn/graph/gradients/backward.h"
#include "cinn/graph/ops/shorthands.h"

namespace cinn::graph::ops {

/// Each gives some of the table's ops their rules.
void AddArithmeticGradients(OpTable& table);
void AddMovementGradients(OpTable& table);
void AddIndexingGradients(OpTable& table);
void AddScatterGradient(OpTable& table);
void AddReductionGradients(OpTable& table);
void AddLinearAlgebraGradients(OpTable& table);
void AddLayerGradients(OpTable& table);
/// All of those but the layers'.
void AddCoreGradients(OpTable& table);

void SetGradient(OpTable& table, std::initializer_list<std::string_view> names,
                 const std::function<void(Backward&)>& rule);

/// The conjugate, or else `x` itself.
Variable Conjugate(Builder& b, const Variable& x);
/// `x` summed over `axes`, which stay with length 1. There may be none.
Variable SumOver(Builder& b, const Variable& x, const Ints& axes);
/// The reverse of a broadcast: axis `a` of `shape` had become axis `axes[a]` of `x`.
Variable Unbroadcast(Builder& b, const Variable& x, const Shape& shape, const Ints& axes);
/// The gradient for an op that picks each element of its result from its first operand. `pick` does
/// the same to another tensor.
void AddPicked(Backward& g, const Variable& gradient,
               const std::function<Variable(const Variable&)>& pick);

}  // namespace cinn::graph::ops
