// A matmul with an addend, which only passes make.

#include "cinn/graph/ops/families.h"

namespace cinn::frontend::ops {
namespace {

/// A gemm without its addend.
Operation ProductOf(const Operation& gemm) {
  const OpDef& def = FindOp("matmul");
  Operation product{&def, {gemm.inputs[0], gemm.inputs[1]}, def.attributes, {}};
  for (Attribute& attribute : product.attributes) attribute.value = *gemm.FindAttr(attribute.name);
  return product;
}

void InferGemm(const Operation& op, Inference& out) {
  if (op.inputs.size() != 2 && op.inputs.size() != 3)
    throw ValueError("expected 2 or 3 operands, got ", op.inputs.size());
  out = Infer(ProductOf(op));
  if (op.inputs.size() == 2) return;
  const Variables terms = {Variable(out.results[0], "product"), op.inputs[2]};
  CommonDtype(terms, Takes::kAny);
  if (BroadcastShape(terms, op[kAxis]) == terms[0].shape()) return;
  throw ValueError("expected an addend that stretches to ", *terms[0], ", got ", *terms[1]);
}

Variables DecomposeGemm(NetBuilder& b, const Operation& op) {
  const Operation matmul = ProductOf(op);
  const Variable product = b.Op("matmul", matmul.inputs, matmul.attributes);
  if (op.inputs.size() == 2) return {product};
  return {b.Add(product, op.inputs[2], static_cast<int>(op[kAxis]))};
}

}  // namespace

void AddGemm(OpTable& table) {
  // A matmul, plus a third operand if there is one, which `axis` aligns as for an add.
  table.push_back({.name = "gemm",
                   .kind = OpKind::kOpaque,
                   .operands = kAnyCount,
                   .attributes = {kTransA(false), kTransB(false), kAlpha(1), kAxis(-1),
                                  kAtLeast1d(false), kCustomCall(false)},
                   .stays_whole = true,
                   .infer = InferGemm,
                   .decompose = DecomposeGemm});
}

}  // namespace cinn::frontend::ops
