// CINN's other names for a matmul: `mul` flattens its operands, and `gemm` has an addend.
#include "cinn/frontend/spellings/defining.h"

namespace cinn::frontend {
namespace {

/// The axes of an operand of `mul` that the result keeps, and the number of elements in the rest.
struct Flattening {
  Flattening(const Operation& op, size_t operand) {
    const Variable& x = op.inputs[operand];
    const int64_t given = op[operand == 0 ? kXNumColDims : kYNumColDims];
    const int64_t split = given < 0 ? given + x.rank() : given;
    if (split < 1 || split > x.rank()) {
      throw ValueError("expected ", operand == 0 ? "x" : "y", "_num_col_dims from 1 to ", x.rank(),
                       " for ", *x, ", got ", given);
    }
    const std::span shape(x.shape());
    keeps_first = operand == 0 || op[kIsInfer];
    const auto own = keeps_first ? shape.first(split) : shape.subspan(split);
    kept.assign(own.begin(), own.end());
    depth = ElementCount(keeps_first ? shape.subspan(split) : shape.first(split));
  }

  bool keeps_first;
  Shape kept;
  Dim depth;
};

void InferMul(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  Flattening x(op, 0);
  const Flattening y(op, 1);
  out.RequireEqual(x.depth, y.depth,
                   Str("expected as many columns on the left as rows on the right, got ", x.depth,
                       " of ", *op.inputs[0], " and ", y.depth, " of ", *op.inputs[1]));
  x.kept.insert(x.kept.end(), y.kept.begin(), y.kept.end());
  out.Result(type, x.kept);
}

Variables DecomposeMul(Builder& b, const Operation& op) {
  const Variable& result = op.output();
  if (ElementCount(op.inputs[0].shape()) * ElementCount(op.inputs[1].shape()) == 0)
    return {Fill(b, result.shape(), 0, result.type())};
  Variables matrices;
  for (const size_t operand : {0, 1}) {
    const Flattening axes(op, operand);
    const Dim kept = ElementCount(axes.kept);
    matrices.push_back(b.Reshape(
        op.inputs[operand], axes.keeps_first ? Shape{kept, axes.depth} : Shape{axes.depth, kept}));
  }
  return {b.Reshape(b.Op("matmul", matrices, {kTransB(op[kIsInfer])}), result.shape())};
}

/// A gemm without its addend.
Operation ProductOf(const Operation& gemm) {
  const OpDef& def = FindSpelling("matmul");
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

Variables DecomposeGemm(Builder& b, const Operation& op) {
  Variable product = b.Append(As("matmul", ProductOf(op)))[0];
  if (product.rank() != op.output().rank()) product = b.Reshape(product, {1});
  if (op.inputs.size() == 2) return {product};
  return {b.Add(product, op.inputs[2], static_cast<int>(op[kAxis]))};
}

}  // namespace

void AddProducts(OpTable& table) {
  table.push_back(Composite(
      {.name = "mul",
       .kind = OpKind::kOpaque,
       .operands = 2,
       .attributes = {kXNumColDims(1), kYNumColDims(1), kIsInfer(false), kCustomCall(false)},
       .is_matrix_product = true,
       .stays_whole = true,
       .infer = InferMul,
       .decompose = DecomposeMul}));
  // A matmul, plus a third operand if there is one, which `axis` aligns as for an add.
  table.push_back(Composite({.name = "gemm",
                             .kind = OpKind::kOpaque,
                             .operands = kAnyCount,
                             .attributes = {kTransA(false), kTransB(false), kAlpha(1), kAxis(-1),
                                            kAtLeast1d(false), kCustomCall(false)},
                             .stays_whole = true,
                             .infer = InferGemm,
                             .decompose = DecomposeGemm}));
}

}  // namespace cinn::frontend
