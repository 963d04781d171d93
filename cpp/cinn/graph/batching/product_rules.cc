// Products and the ops on images. Where one operand is shared, the examples of the other join one
// of its axes, so that there still is one matrix or one filter.
#include "cinn/graph/batching/batching.h"

namespace cinn::graph::ops {
namespace {

Variables Contract(Batching& c) {
  const auto labels = [&](size_t operand, AttrKey<Ints> key) {
    const Ints own = Shifted(c.op[key]);
    return key(c.Varies(operand) ? Prepended(0, own) : own);
  };
  return c.Again(c.operands, {labels(0, kLhsLabels), labels(1, kRhsLabels)});
}

/// The shape of the images of all examples as one batch.
Shape AsOneBatch(const Batching& c, Shape images) {
  images[0] *= c.count;
  return images;
}

Variable Images(const Batching& c, size_t operand) {
  return Reshaped(c.b, c.Stacked(operand), AsOneBatch(c, c.op.inputs[operand].shape()));
}

Variables ByExample(const Batching& c, const Variables& images) {
  return {Reshaped(c.b, images[0], c.WithCount(c.op.output().shape()))};
}

Variables OnImages(Batching& c) {
  Variables operands;
  while (operands.size() < c.operands.size()) operands.push_back(Images(c, operands.size()));
  return ByExample(c, c.Again(operands));
}

/// With a filter for each example, the decomposition is a contraction with one more batch axis.
template <size_t kImages>
Variables Convolution(Batching& c) {
  for (size_t i = 0; i < c.operands.size(); ++i) {
    if (c.Varies(i) != (i == kImages)) return {};
  }
  Variables operands = c.operands;
  operands[kImages] = Images(c, kImages);
  Attributes changes;
  if (c.op.FindAttr(kOutputShape.name) != nullptr)
    changes.push_back(kOutputShape(AsOneBatch(c, c.op[kOutputShape])));
  return ByExample(c, c.Again(operands, changes));
}

}  // namespace

void AddProductRules(OpTable& table) {
  SetRule(table, Contract, {"contract", "integer_contract"});
  SetRule(table, IfFixed(OnImages), {"pool2d", "pool2d_grad", "resize"});
  SetRule(table, IfFixed(Convolution<0>), {"conv2d", "integer_conv2d", "conv2d_transpose"});
  SetRule(table, IfFixed(Convolution<1>), {"conv2d_input_grad"});
}

}  // namespace cinn::graph::ops
