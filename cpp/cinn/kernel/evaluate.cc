#include "cinn/kernel/evaluate.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "cinn/graph/builder.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/complex.h"

namespace cinn::kernel {
namespace {

using graph::Instruction;
using graph::Operation;
using graph::Variable;
using graph::Variables;
using ir::Expr;
using ir::ExprMap;
using ir::Index;
using Tensors = std::vector<Elements>;

/// A small result may come from larger values within a decomposition, such as windows.
constexpr int64_t kMostElements = 4096;

Tensors Results(const Operation& op, Tensors operands, const ExprMap& bindings);

int64_t SmallCount(const Shape& shape) {
  if (!std::ranges::all_of(shape, &Dim::is_constant) ||
      AtWorst(ElementCount(shape)) > kMostElements)
    throw ValueError("expected a small tensor of a fixed shape, got ", ListStr(shape));
  return ElementCount(shape).constant();
}

/// The outputs of a region, or of a decomposition.
Tensors Run(const graph::Program& program, const Tensors& inputs, const ExprMap& bindings) {
  std::unordered_map<std::string, Elements> values;
  const auto define = [&](const Variables& variables, const Tensors& tensors) {
    for (size_t i = 0; i < variables.size(); ++i) values[variables[i].id()] = tensors[i];
  };
  const auto read = [&](const Variables& variables) {
    Tensors tensors;
    for (const Variable& variable : variables) tensors.push_back(values.at(variable.id()));
    return tensors;
  };
  define(program.GetInputs(), inputs);
  for (const Instruction& op : program.instructions())
    define(op->outputs, Results(*op, read(op->inputs), bindings));
  return read(program.outputs());
}

Index AxesOver(const Shape& shape) {
  Index index;
  for (const Dim& extent : shape) {
    const auto number = static_cast<int>(index.size());
    index.push_back(extent == 1 ? 0 : Dim::Of(ir::MakeAxis(number, extent)));
  }
  return index;
}

/// An element at any index, whose reads are loads from `buffers`. The operands come first there.
class KnownElement : public graph::Element {
 public:
  KnownElement(const Operation& op, size_t result, Tensors& buffers, const ExprMap& bindings)
      : Element(op, result, AxesOver(op.outputs[result].shape())),
        buffers_(buffers),
        bindings_(bindings) {}

  Expr Read(size_t operand, const Index& at, const Expr& guard) override {
    const Variable& x = op.inputs[operand];
    const Elements& elements = buffers_[operand];
    if (elements.empty()) return ir::Const(x.type(), 0);
    // An op may have a form of its own for a constant, as `pow` does, and kernels use it too.
    if (elements.size() == 1 && elements[0].is_constant()) return elements[0];
    Index position = at;
    for (size_t d = 0; d < position.size(); ++d) {
      if (x.shape()[d] == 1) position[d] = 0;
    }
    return Load(x.type(), static_cast<int>(operand), Flatten(position, x.shape()).expr(), guard);
  }

  std::vector<Expr> ReduceAxes(const graph::Ints& dimensions) override {
    std::vector<Expr> axes;
    for (const int64_t d : dimensions) {
      if (next_axis_ == ir::kMaxAxes) throw ValueError("expected fewer axes to reduce over");
      const Dim& extent = op.inputs[0].shape()[d];
      axes.push_back(extent == 1 ? Dim(0).expr() : ir::MakeAxis(next_axis_++, extent));
    }
    return axes;
  }

  Expr ReadValues(const Dim& offset) override {
    return LoadFrom(ElementsOf(op[graph::attr::kValues]), offset);
  }

  Expr CheckIndex(const Expr& position, const Dim& extent, ir::Check check) override {
    return Expr::Make(ir::IrNodeTy::CheckedIndex, Int(64), {position, extent.expr(), ir::True()},
                      static_cast<int64_t>(check));
  }

  Expr ReadRegion(const Dim& counter, const Index& at) override {
    const Shape& shape = op.outputs[result].shape();
    ExprMap bindings = bindings_;
    Elements stacked;
    for (int64_t i = 0; i < shape[0].constant(); ++i) {
      bindings[op.symbols[0]] = Dim(i).expr();
      std::ranges::copy(Run(op.regions[0], buffers_, bindings)[result],
                        std::back_inserter(stacked));
    }
    Index position = at;
    position.insert(position.begin(), counter);
    return LoadFrom(std::move(stacked), Flatten(position, shape));
  }

 private:
  Expr LoadFrom(Elements elements, const Dim& offset) {
    buffers_.push_back(std::move(elements));
    return Load(op.outputs[result].type(), static_cast<int>(buffers_.size()) - 1, offset.expr());
  }

  Tensors& buffers_;
  const ExprMap& bindings_;
  int next_axis_ = static_cast<int>(index.size());
};

Elements ByValue(const Operation& op, size_t result, Tensors& buffers, ExprMap bindings) {
  const Shape& shape = op.outputs[result].shape();
  const int64_t count = SmallCount(shape);
  if (count == 0) return {};
  KnownElement element(op, result, buffers, bindings);
  const Expr value = op.def->value(element);
  Elements elements;
  for (int64_t offset = 0; offset < count; ++offset) {
    const Index position = ir::Unflatten(offset, shape);
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] != 1) bindings[element.index[d].expr()] = position[d].expr();
    }
    elements.push_back(Fold(value, buffers, bindings));
  }
  return elements;
}

Tensors Results(const Operation& op, Tensors operands, const ExprMap& bindings) {
  if (op.def->is_routine() || op.def->is_random || op.has_effects())
    throw ValueError("expected an op whose results follow from its operands, got ", op.op_type());
  if (graph::ops::TouchesComplex(op)) throw TypeError("expected real dtypes for ", op.op_type());
  if (op.def->value) {
    Tensors results;
    for (size_t i = 0; i < op.outputs.size(); ++i)
      results.push_back(ByValue(op, i, operands, bindings));
    return results;
  }
  graph::Builder builder;
  for (const Variable& input : op.inputs) builder.Assume(input);
  const Variables results = op.def->decompose(builder, op);
  if (results.empty()) throw ValueError("expected ", op.op_type(), " to decompose");
  return Run({op.inputs, builder.TakeInstructions(), results}, operands, bindings);
}

}  // namespace

std::optional<Tensors> Evaluate(const Operation& op, Tensors operands) {
  const auto fits = [](const Variable& input, const Elements& elements) {
    return ElementCount(input.shape()) == elements.size();
  };
  if (!std::ranges::equal(op.inputs, operands, fits)) return {};
  try {
    return Results(op, std::move(operands), {});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    return {};
  }
}

// Both copy bits, since a signalling NaN would not come through a Scalar unchanged.

Elements ElementsOf(const Tensor& tensor) {
  const int width = tensor.type().bytes();
  Elements elements;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(tensor.data()) + i * width, width);
    elements.push_back(tensor.type().is_float() ? ir::ConstFromBits(tensor.type(), bits)
                                                : ir::Const(tensor.type(), tensor.At(i)));
  }
  return elements;
}

std::optional<Tensor> TensorOf(const graph::TensorType& type, const Elements& elements) {
  if (!std::ranges::all_of(elements, &Expr::is_constant)) return {};
  std::vector<int64_t> shape;
  for (const Dim& extent : type.shape) shape.push_back(extent.constant());
  const Tensor tensor(type.type, std::move(shape));
  const int width = type.type.bytes();
  for (size_t i = 0; i < elements.size(); ++i) {
    const int64_t bits = elements[i].payload();
    std::memcpy(static_cast<char*>(tensor.data()) + i * width, &bits, width);
  }
  return tensor;
}

}  // namespace cinn::kernel
