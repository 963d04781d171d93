// With zero points p and q, the sum of (x - p) * (w - q) is that of x * w, less p times that of
// w - q, less q times that of x. The first is a product of bytes, which a CPU does several times as
// fast as one of floats, and the others have one value for each column or row.
#include <algorithm>
#include <array>

#include "cinn/common/target.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/known_values.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;
using graph::Ints;

/// So many products of two differences of bytes cannot overflow an int32.
constexpr int64_t kLongestDepth = 32768;

bool IsByte(Type type) { return type.is_integer() && type.bits() == 8; }
bool IsSingle(const Variable& x) { return !x.defined() || ElementCount(x.shape()) == 1; }

/// (bytes - zero) * scale. The last two have the rank of the first, and broadcast to it.
struct Quantized {
  Variable bytes;
  Variable zero;  // Of the bytes' dtype. Undefined stands for 0, and for a scale of 1.
  Variable scale;
  std::optional<int> uniform_zero = 0;  // The zero point, if it is one known number.
};

class Matcher {
 public:
  explicit Matcher(Rewriter& b) : b_(b) {}

  /// It builds nothing until it has found bytes.
  std::optional<Quantized> Match(const Variable& x, int steps_left = kMostSteps) {
    if (IsByte(x.type())) return Quantized{x};
    const Operation* op = b_.Producer(x);
    if (op == nullptr || steps_left == 0 || (x.type() != Int(32) && x.type() != Float(32)))
      return {};
    const bool is_product = op->op_type() == "elementwise_mul" && x.type().is_float();
    if (!is_product && !op->def->is_reshape && !IsOneOf(*op, {"cast", "transpose", "subtract"}))
      return {};
    for (size_t side = 0; side < (is_product ? 2 : 1); ++side) {
      if (op->inputs.size() == 2 && op->inputs[side].shape() != x.shape()) continue;
      if (std::optional<Quantized> q = Match(op->inputs[side], steps_left - 1))
        return After(*op, 1 - side, std::move(*q));
    }
    return {};
  }

 private:
  static constexpr int kMostSteps = 8;

  /// `other` is the operand of a binary op that is not `q`.
  std::optional<Quantized> After(const Operation& op, size_t other, Quantized q) {
    if (op.op_type() == "cast") return q.scale.defined() ? std::nullopt : std::optional(q);
    if (op.inputs.size() == 2) {
      if (q.scale.defined()) return {};
      if (op.op_type() == "subtract") return LessZero(op, std::move(q));
      q.scale =
          Unstretched(op.inputs[other], AlignmentIn(op, op.inputs[other]), op.output().rank());
      return q;
    }
    for (Variable* part : {&q.bytes, &q.zero, &q.scale}) {
      if (!part->defined()) continue;
      const bool follows = part == &q.bytes || !op.def->is_reshape;
      if (!follows && !IsSingle(*part)) return {};
      *part = follows ? b_.Again(op, {*part})[0] : b_.Reshape(*part, Shape(op.output().rank(), 1));
    }
    return q;
  }

  std::optional<Quantized> LessZero(const Operation& op, Quantized q) {
    if (q.zero.defined()) return {};
    const Type type = q.bytes.type();
    const Variable zero = Unstretched(op.inputs[1], AlignmentIn(op, op.inputs[1]), q.bytes.rank());
    Variable under = op.inputs[1];
    for (const Operation* step = b_.Producer(under);
         step != nullptr && under.type() != type &&
         (step->def->is_reshape || IsOneOf(*step, {"broadcast_to", "transpose"}) ||
          (step->op_type() == "cast" && step->inputs[0].type() == type));
         step = b_.Producer(under))
      under = step->inputs[0];
    const Numbers numbers = ElementsOf(b_, under);
    const auto is_byte = [&](double number) {
      return Scalar(number).CastTo(type).as<double>() == number;
    };
    if (under.type() != type && (numbers.empty() || !std::ranges::all_of(numbers, is_byte)))
      return {};
    q.zero = b_.Cast(zero, type);
    q.uniform_zero.reset();
    if (!numbers.empty() && std::ranges::count(numbers, numbers[0]) == std::ssize(numbers))
      q.uniform_zero = static_cast<int>(numbers[0]);
    return q;
  }

  /// `x`, whose axes are `axes` of so many, with a length of 1 wherever it only repeats itself.
  Variable Unstretched(const Variable& x, const Ints& axes, int64_t rank) {
    const Operation* op = b_.Producer(x);
    if (op != nullptr && op->def->is_fill) return Fill(b_, Shape(rank, 1), (*op)[kValue], x.type());
    if (op != nullptr && op->op_type() == "broadcast_to" &&
        std::ssize((*op)[kBroadcastAxes]) == op->inputs[0].rank() &&
        std::ranges::is_sorted((*op)[kBroadcastAxes])) {
      Ints own;
      for (const int64_t axis : NormalizeAxes((*op)[kBroadcastAxes], x.rank()))
        own.push_back(axes[axis]);
      if (std::ranges::is_sorted(own)) return Unstretched(op->inputs[0], own, rank);
    }
    Shape shape(rank, 1);
    for (size_t d = 0; d < axes.size(); ++d) shape[axes[d]] = x.shape()[d];
    return shape == x.shape() ? x : b_.Reshape(x, shape);
  }

  Rewriter& b_;
};

/// The same numbers, as bytes of `type`. It also gives the zero point a value.
Quantized WithDtype(Builder& b, Quantized q, Type type) {
  if (!q.zero.defined()) q.zero = Fill(b, Shape(q.bytes.rank(), 1), 0, q.bytes.type());
  if (q.bytes.type() == type) return q;
  const Variable top_bit = Fill(b, {}, type.is_int() ? 128 : -128, q.bytes.type());
  for (Variable* part : {&q.bytes, &q.zero})
    *part = b.BitcastConvert(b.Op("bitwise_xor", {*part, top_bit}), type.str());
  if (q.uniform_zero) *q.uniform_zero += type.is_int() ? -128 : 128;
  return q;
}

/// Gives the operands the dtypes that the CPU multiplies fastest, and says whether that negated
/// `w`. ARM's instructions take bytes of one kind, and x86's one of each. Some of those need the
/// weights' bytes to be small, and most lie near their zero point.
bool ChooseDtypes(Builder& b, Quantized& x, Quantized& w) {
  constexpr int kFarFromZero = 40;
  const bool is_x86 = common::DefaultHostTarget().arch == Target::Arch::X86;
  const int centre = w.uniform_zero ? *w.uniform_zero - (w.bytes.type().is_int() ? 0 : 128) : 0;
  const bool has_unsigned_weights = is_x86 && std::abs(centre) >= kFarFromZero;
  x = WithDtype(b, x, is_x86 && !has_unsigned_weights ? UInt(8) : Int(8));
  w = WithDtype(b, w, has_unsigned_weights ? UInt(8) : Int(8));
  if (!has_unsigned_weights || centre < 0) return false;
  for (Variable* part : {&w.bytes, &w.zero}) *part = b.Op("bitwise_not", {*part});
  w.uniform_zero = 127 - centre;
  return true;
}

Variable SumAlong(Builder& b, const Variable& x, const Ints& axes) {
  return b.Op("reduce_sum", {x}, {kDim(axes), kKeepDim(true)});
}

class Product {
 public:
  Product(Builder& b, const Operation& op) : b_(b), op_(op), is_matmul_(op.op_type() == "matmul") {}

  /// The axes of an operand that are summed over.
  Ints Depth(size_t operand) const {
    const int64_t rank = op_.inputs[operand].rank();
    if (!is_matmul_) return operand == 0 ? AxisRange(0, rank) : AxisRange(1, rank - 1);
    return {rank - (IsTransposed(operand) == (operand == 0) ? 2 : 1)};
  }

  bool Takes(size_t operand, const Quantized& q) const {
    const auto is_steady = [&](const Variable& x) {
      return !x.defined() ||
             std::ranges::all_of(Depth(operand), [&](int64_t d) { return x.shape()[d] == 1; });
    };
    return q.bytes.rank() >= 2 && is_steady(q.zero) && is_steady(q.scale);
  }

  /// What has one value for all of an operand's depth, as it broadcasts to the result.
  Variable InResult(size_t operand, const Variable& x) const {
    if (IsSingle(x)) return b_.Reshape(x, {});
    if (!is_matmul_) {
      Shape shape(x.rank(), 1);
      shape[op_[kDataFormat].ends_with('C') ? x.rank() - 1 : 1] = x.shape()[0];
      return b_.Reshape(x, shape);
    }
    Shape shape = x.shape();
    if (IsTransposed(operand)) std::swap(shape[x.rank() - 1], shape[x.rank() - 2]);
    return b_.Reshape(x, shape);
  }

  Variable OfBytes(const Quantized& x, const Variable& w) const {
    if (!is_matmul_) {
      return b_.Op("integer_conv2d",
                   {InWholeWords(x.bytes), InWholeWords(w), b_.Reshape(x.zero, {})},
                   op_.attributes);
    }
    return b_.Op("integer_matmul", {x.bytes, w}, {kTransA(op_[kTransA]), kTransB(op_[kTransB])});
  }

  /// The sum of the bytes of `x` that each result takes.
  Variable RowSums(const Quantized& x) const {
    if (is_matmul_) return InResult(0, SumAlong(b_, b_.Cast(x.bytes, Int(32)), Depth(0)));
    Shape shape = op_.inputs[1].shape();
    shape[0] = 1;
    return OfBytes(x, Fill(b_, shape, 1, Int(8)));
  }

 private:
  /// An image of three channels gets a fourth of zeros, since bytes are multiplied four at a time.
  Variable InWholeWords(const Variable& x) const {
    Shape after(x.rank());
    after.back() = Mod(-x.shape().back(), 4);
    const bool pads = op_[kDataFormat].ends_with('C') && op_[kGroups] == 1 &&
                      after.back().is_constant() && after.back() != 0;
    return pads ? b_.Pad(x, Shape(x.rank()), after) : x;
  }

  bool IsTransposed(size_t operand) const { return op_[operand == 0 ? kTransA : kTransB]; }

  Builder& b_;
  const Operation& op_;
  bool is_matmul_;
};

Variables InIntegers(Rewriter& b, const Operation& op) {
  if (!IsOneOf(op, {"matmul", "conv2d"}) || IsByte(op.output().type())) return {};
  const bool is_matmul = op.op_type() == "matmul";
  const Type type = op.output().type();
  if (is_matmul && op[kAlpha] != 1) return {};
  const Product product(b, op);
  std::array<Quantized, 2> operands;
  for (const size_t i : {0, 1}) {
    const std::optional<Quantized> q = Matcher(b).Match(op.inputs[i]);
    if (!q || !product.Takes(i, *q)) return {};
    operands[i] = *q;
  }
  const bool is_negated = ChooseDtypes(b, operands[0], operands[1]);
  const auto& [x, w] = operands;
  Dim depth = 1;
  for (const int64_t axis : product.Depth(1)) depth *= w.bytes.shape()[axis];
  if (type.is_float() && AtWorst(depth) > kLongestDepth) return {};
  // A depthwise convolution is no matrix product, and each group would need its own sums of rows.
  if (!is_matmul && op[kGroups] != 1 && (w.uniform_zero != 0 || op[kGroups] == w.bytes.shape()[0]))
    return {};

  const auto wide = [&](const Variable& bytes) { return b.Cast(bytes, Int(32)); };
  Variable sum = product.OfBytes(x, w.bytes);
  if (x.uniform_zero != 0) {
    const Variable columns = SumAlong(b, b.Subtract(wide(w.bytes), wide(w.zero)), product.Depth(1));
    sum = b.Subtract(sum,
                     b.Multiply(product.InResult(0, wide(x.zero)), product.InResult(1, columns)));
  }
  if (w.uniform_zero != 0)
    sum = b.Subtract(sum, b.Multiply(product.InResult(1, wide(w.zero)), product.RowSums(x)));
  if (is_negated) sum = b.Op("negative", {sum});

  Variable scale;
  for (const size_t i : {0, 1}) {
    if (!operands[i].scale.defined()) continue;
    const Variable own = product.InResult(i, operands[i].scale);
    scale = scale.defined() ? b.Multiply(scale, own) : own;
  }
  const Variable result = CastTo(b, sum, type);
  return {scale.defined() ? b.Multiply(result, scale) : result};
}

}  // namespace

Program IntegerProducts(const Program& program, const IdSet& fetched) {
  const auto widens_bytes = [](const Instruction& op) {
    return op->op_type() == "cast" && IsByte(op->inputs[0].type());
  };
  if (std::ranges::none_of(program.instructions(), widens_bytes)) return program;
  return Rewriter::Run(program, fetched, InIntegers);
}

}  // namespace cinn::pass
