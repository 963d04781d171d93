// The families of ops, one to a file, and what their definitions share.
#pragma once

#include <optional>
#include <string_view>

#include "cinn/graph/builder.h"
#include "cinn/graph/op.h"

namespace cinn::graph::ops {

using namespace attr;
using namespace ir;

void AddUnary(OpTable& table);
void AddBinary(OpTable& table);
void AddElementwise(OpTable& table);
void AddReduce(OpTable& table);
void AddConstants(OpTable& table);
void AddShape(OpTable& table);
void AddNibbles(OpTable& table);
void AddWindows(OpTable& table);
void AddBins(OpTable& table);
void AddIndexing(OpTable& table);
void AddScatter(OpTable& table);
void AddOrder(OpTable& table);
void AddContraction(OpTable& table);
void AddSolvers(OpTable& table);
void AddRandom(OpTable& table);
void AddControlFlow(OpTable& table);
void AddSizes(OpTable& table);
void AddUpdate(OpTable& table);
void AddCustom(OpTable& table);
/// It also marks those of the table's ops that take complex numbers, so it comes last.
void AddComplex(OpTable& table);

// The layers.
void AddMatmul(OpTable& table);
void AddBlockedMatmul(OpTable& table);
void AddConvolution(OpTable& table);
void AddPooling(OpTable& table);
void AddResize(OpTable& table);
void AddNetwork(OpTable& table);

/// A table of these families. It is never freed, since other threads may compile during exit.
const OpTable* NewTable(std::initializer_list<void (*)(OpTable&)> families);

/// The dtypes that an op takes.
enum class Takes : uint8_t { kAny, kNumbers, kFloats, kIntegers, kIntegersOrBool, kBool, kBytes };

void CheckDtype(Type type, Takes takes);
/// Checks that there are operands, all of one dtype, and gives it.
Type CommonDtype(std::span<const Variable> operands, Takes takes);
void CheckIndexDtype(const Variable& index);
/// `role` is what the error calls `operand`.
void CheckShape(std::string_view role, const Variable& operand, const Shape& wanted);
/// Checks that the attribute has one of these values.
void CheckChoice(const Operation& op, AttrKey<std::string> key,
                 std::initializer_list<std::string_view> choices);

/// `axis` in [0, rank), where a negative one counts from the end.
int64_t NormalizeAxis(int64_t axis, int64_t rank);
/// The same for a list, which must not repeat an axis.
Ints NormalizeAxes(const Ints& axes, int64_t rank);
/// `count` axes from `first` on.
Ints AxisRange(int64_t first, int64_t count);

/// For each dimension of `operand`, the dimension of a result of `rank` that it lines up with.
/// `axis` is that of the binary ops.
Ints Alignment(const Variable& operand, int64_t rank, int64_t axis = -1);
/// The shape that the operands broadcast to. A symbol never broadcasts.
Shape BroadcastShape(std::span<const Variable> operands, int64_t axis = -1);
/// An operand's element, where the operand broadcasts to the result's shape.
Expr ReadBroadcast(Element& element, size_t operand, int64_t axis = -1);

/// Add and Mul become Or and And on bools, as in NumPy. So do Max and Min.
IrNodeTy ArithmeticOn(Type type, IrNodeTy kind);

/// `def`, which AutoCast is to run in float32.
inline OpDef Widening(OpDef def) {
  def.widens = true;
  return def;
}

/// For OpDef::is_identity.
inline bool Always(const Operation& /*op*/) { return true; }

// For decompositions.

Variable Fill(Builder& b, Shape shape, Scalar value, Type type);
/// Casts only if the dtype differs.
Variable CastTo(Builder& b, const Variable& x, Type type);
/// `x` in the dtype that arithmetic on it is done in.
Variable Widened(Builder& b, const Variable& x);
/// The elements of `x` from `start` up to `end` along `axis`.
Variable Sliced(Builder& b, const Variable& x, int64_t axis, const Dim& start, const Dim& end);
/// `x`, which the kernel writes to memory before anything reads it.
Variable Stored(Builder& b, const Variable& x);

}  // namespace cinn::graph::ops
