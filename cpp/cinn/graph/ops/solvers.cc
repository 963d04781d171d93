// Factors and solutions of batches of matrices. Casts and views bring each case to one of two
// routines, which work in float64.
#include <array>

#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

/// Gives the order of the matrices in `x`.
Dim RequireSquare(const Variable& x, Inference& out) {
  const std::string message = Str("expected square matrices, got ", *x);
  if (x.rank() < 2) throw ValueError(message);
  out.RequireEqual(x.shape()[x.rank() - 2], x.shape().back(), message);
  return x.shape().back();
}

void CheckFloat64(const Operation& op) {
  if (const Type type = op.inputs[0].type(); type != Float(64))
    throw TypeError("expected float64, got ", type);
}

Variable TransposedIf(bool transposes, Builder& b, const Variable& x) {
  if (!transposes) return x;
  Ints axes = AxisRange(0, x.rank());
  std::swap(axes[x.rank() - 2], axes.back());
  return b.Op("transpose", {x}, {kAxisList(axes)});
}

Shape BatchOf(const Variable& x) { return {x.shape().begin(), x.shape().end() - 2}; }

/// The matrices of `x` in a batch of another shape.
Shape InBatch(Shape batch, const Variable& x) {
  batch.insert(batch.end(), x.shape().end() - 2, x.shape().end());
  return batch;
}

void InferCholesky(const Operation& op, Inference& out) {
  CheckDtype(op.inputs[0].type(), Takes::kFloats);
  RequireSquare(op.inputs[0], out);
  out.results.push_back(*op.inputs[0]);
}

void InferUpperCholesky(const Operation& op, Inference& out) {
  CheckFloat64(op);
  InferCholesky(op, out);
}

/// It reads the triangle that the factor fills.
Variables DecomposeCholesky(Builder& b, const Operation& op) {
  const Variable x = TransposedIf(!op[kUpper], b, CastTo(b, op.inputs[0], Float(64)));
  const Variable factor = TransposedIf(!op[kUpper], b, b.Op("upper_cholesky", {x}));
  return {CastTo(b, factor, op.output().type())};
}

void InferSolution(const Operation& op, bool left_side, Inference& out) {
  const Variable& matrix = op.inputs[0];
  const Variable& given = op.inputs[1];
  const Type type = CommonDtype(op.inputs, Takes::kFloats);
  const Dim order = RequireSquare(matrix, out);
  const std::string mismatch = Str("expected a right-hand side of matrices with ", order,
                                   left_side ? " rows" : " columns", ", got ", *given);
  if (given.rank() < 2) throw ValueError(mismatch);
  out.RequireEqual(given.shape()[given.rank() - (left_side ? 2 : 1)], order, mismatch);
  const std::array batches = {Variable({type, BatchOf(matrix)}, matrix.id()),
                              Variable({type, BatchOf(given)}, given.id())};
  const Shape batch = Blaming("the batches", [&] { return BroadcastShape(batches); });
  out.Result(type, InBatch(batch, given));
}

void InferTriangularSolve(const Operation& op, Inference& out) {
  InferSolution(op, op[kLeftSide], out);
}

void InferSubstitution(const Operation& op, Inference& out) {
  CheckFloat64(op);
  InferSolution(op, /*left_side=*/true, out);
  if (BatchOf(op.inputs[0]) != BatchOf(op.inputs[1]))
    throw ValueError("expected equal batches, got ", *op.inputs[0], " and ", *op.inputs[1]);
}

/// X A = B is the transpose of A' X' = B', and an upper system is a lower one read backward.
Variables DecomposeTriangularSolve(Builder& b, const Operation& op) {
  const bool on_right = !op[kLeftSide];
  const bool transposes = op[kTransposeA] != on_right;
  const auto lower_form = [&](const Variable& x, const Ints& axes) {
    return op[kUpper] == transposes ? x : b.Op("reverse", {x}, {kAxisList(axes)});
  };
  const auto operand = [&](size_t i) {
    const Variable x = CastTo(b, op.inputs[i], Float(64));
    const Shape shape = InBatch(BatchOf(op.output()), x);
    return shape == x.shape()
               ? x
               : b.Op("broadcast_to", {x},
                      {kOutShape(shape), kBroadcastAxes(Alignment(x, std::ssize(shape)))});
  };
  const Variable matrix = lower_form(TransposedIf(transposes, b, operand(0)), {-2, -1});
  const Variable given = lower_form(TransposedIf(on_right, b, operand(1)), {-2});
  const Variable solution =
      b.Op("forward_substitution", {matrix, given}, {kUnitDiagonal(op[kUnitDiagonal])});
  return {CastTo(b, TransposedIf(on_right, b, lower_form(solution, {-2})), op.output().type())};
}

}  // namespace

void AddSolvers(OpTable& table) {
  // The U for which U' U has the operand's upper triangle.
  table.push_back(Routine("upper_cholesky", 1, {}, InferUpperCholesky));
  table.push_back(Routine("cholesky", 1, {kUpper(false)}, InferCholesky, DecomposeCholesky));
  // The X for which L X is the second operand, where L is the lower triangle of the first.
  table.push_back(Routine("forward_substitution", 2, {kUnitDiagonal(false)}, InferSubstitution));
  table.push_back(
      Routine("triangular_solve", 2,
              {kLeftSide(true), kUpper(false), kTransposeA(false), kUnitDiagonal(false)},
              InferTriangularSolve, DecomposeTriangularSolve));
}

}  // namespace cinn::graph::ops
