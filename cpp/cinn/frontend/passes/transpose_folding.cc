// Folds the ops on either side of a matrix product into its attributes.
#include <algorithm>
#include <cmath>

#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::frontend {

using namespace pass;

namespace {

using namespace graph::ops;
using graph::Ints;

/// The casts and identities that a fold looks through, last first.
using Conversions = std::vector<const Operation*>;

bool IsConversion(const Operation& op) { return IsOneOf(op, {"cast", "identity"}); }

Variable Converted(Rewriter& b, Variable x, const Conversions& conversions) {
  for (size_t i = conversions.size(); i-- > 0;) x = b.Again(*conversions[i], {x})[0];
  return x;
}

bool SwapsLastAxes(const Operation& op) {
  if (op.op_type() != "transpose" || op.output().rank() < 2) return false;
  Ints axes = NormalizeAxes(op[kAxisList], op.output().rank());
  std::swap(axes.back(), axes[axes.size() - 2]);
  return std::ranges::is_sorted(axes);
}

/// `alpha` times the factor of `op`, if that is a scale of floats that can become part of it.
std::optional<double> WithScale(double alpha, const Operation& op) {
  if (op.op_type() != "scale") return {};
  const Type type = op.output().type();
  if (!type.is_float() || op[kBias].CastTo(type).as<double>() != 0) return {};
  alpha *= op[kScale].CastTo(type).as<double>();
  if (!std::isnormal(static_cast<float>(alpha))) return {};
  return alpha;
}

/// Whether `op` broadcasts only batch axes, as the product with `other` would by itself.
bool IsImpliedBroadcast(const Operation& op, const Variable& other) {
  if (op.op_type() != "broadcast_to" || op.inputs[0].rank() < 2) return false;
  const Variable& x = op.inputs[0];
  const Variable& y = op.output();
  const Ints& axes = op[kBroadcastAxes];
  if (!axes.empty() && NormalizeAxes(axes, y.rank()) != Alignment(x, y.rank())) return false;
  for (int64_t back = 1; back <= y.rank(); ++back) {
    const auto has_extent = [&](const Variable& v) {
      return back <= v.rank() && v.shape()[v.rank() - back] == y.shape()[y.rank() - back];
    };
    if (!has_extent(x) && (back <= 2 || !has_extent(other))) return false;
  }
  return true;
}

/// Changes the operand `side` of `product`, and the attributes to suit.
void FoldOperand(Rewriter& b, Operation& product, size_t side) {
  const graph::AttrKey<bool> transposed = side == 0 ? kTransA : kTransB;
  Variable x = product.inputs[side];
  Variable source = x;
  Conversions passed;
  size_t needed = 0;
  bool is_shared = false;  // Then a conversion would be made twice.
  bool is_exact = true;    // Else a scale may be what keeps a value in range.
  for (const Operation* op = nullptr; (op = b.Producer(x)) != nullptr; x = op->inputs[0]) {
    is_shared |= !b.IsReadOnce(x);
    if (IsConversion(*op) && !is_shared) {
      const Type from = op->inputs[0].type();
      is_exact &= from == x.type() || (x.type().is_float() && x.type().bits() > from.bits());
      passed.push_back(op);
      continue;
    }
    if (const std::optional<double> alpha = WithScale(product[kAlpha], *op); alpha && is_exact) {
      product.Set(kAlpha(*alpha));
    } else if (SwapsLastAxes(*op)) {
      product.Set(transposed(!product[transposed]));
    } else if (!IsImpliedBroadcast(*op, product.inputs[1 - side])) {
      break;
    }
    source = op->inputs[0];
    needed = passed.size();
  }
  passed.resize(needed);
  product.inputs[side] = Converted(b, source, passed);
}

}  // namespace

Program TransposeFoldingInput(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (!IsOneOf(op, {"matmul", "gemm"})) return {};
    Operation product = op;
    for (const size_t side : {0, 1}) FoldOperand(b, product, side);
    return product.inputs == op.inputs ? Variables{} : b.Again(product, product.inputs);
  });
}

Program TransposeFoldingOutput(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (!IsOneOf(op, {"transpose", "scale"})) return {};
    Conversions passed;
    bool keeps_dtype = true;
    const Operation* gemm = &op;
    do {
      const Variable& x = gemm->inputs[0];
      gemm = b.Producer(x);
      if (gemm == nullptr || !b.IsReadOnce(x)) return {};
      keeps_dtype &= x.type() == op.output().type();
      passed.push_back(gemm);
    } while (IsConversion(*gemm));
    passed.pop_back();
    if (gemm->op_type() != "gemm" || gemm->inputs.size() != 2) return {};

    if (const std::optional<double> alpha = WithScale((*gemm)[kAlpha], op); alpha && keeps_dtype)
      return {Converted(b, b.Again(*gemm, gemm->inputs, {kAlpha(*alpha)})[0], passed)};
    const Variable& x = gemm->inputs[0];
    const Variable& y = gemm->inputs[1];
    if (!SwapsLastAxes(op) || x.rank() < 2 || y.rank() < 2) return {};
    const Variables swapped =
        b.Again(*gemm, {y, x}, {kTransA(!(*gemm)[kTransB]), kTransB(!(*gemm)[kTransA])});
    return {Converted(b, swapped[0], passed)};
  });
}

}  // namespace cinn::frontend
