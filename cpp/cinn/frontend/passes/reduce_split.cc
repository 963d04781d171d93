#include <cmath>

#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/reduce.h"
#include "cinn/pass/rewriter.h"

namespace cinn::frontend {

using namespace pass;

namespace {

using namespace graph::ops;

constexpr int64_t kMostRowsUnsplit = 1024;

/// The divisor nearest below the square root, so that both reductions are short.
int64_t MiddleDivisor(int64_t count) {
  auto divisor = static_cast<int64_t>(std::sqrt(static_cast<double>(count)));
  while (count % divisor != 0) --divisor;
  return divisor;
}

}  // namespace

Program ReduceSplit(const Program& program, const IdSet& fetched) {
  return Rewriter::Run(program, fetched, [](Rewriter& b, const Operation& op) -> Variables {
    if (op.def->kind != graph::OpKind::kReduce) return {};
    const Variable& x = op.inputs[0];
    const graph::Ints reduced = ReducedDimensions(op);
    const int64_t leading = std::ssize(reduced);
    if (leading == x.rank() || reduced != AxisRange(0, leading) || ElementCount(x.shape()) == 0)
      return {};
    const Dim rows = ElementCount(std::span(x.shape()).first(leading));
    if (!rows.is_constant() || rows.constant() <= kMostRowsUnsplit) return {};
    const int64_t divisor = MiddleDivisor(rows.constant());
    if (divisor == 1) return {};

    // Widened, so that the partial results are not rounded to 16 bits.
    Variable y = b.Reshape(Widened(b, x), {rows.constant() / divisor, divisor,
                                           ElementCount(std::span(x.shape()).subspan(leading))});
    for (int step = 0; step < 2; ++step) y = b.Op(op.op_type(), {y}, {kDim({0})});
    if (y.shape() != op.output().shape()) y = b.Reshape(y, op.output().shape());
    return {CastTo(b, y, x.type())};
  });
}

}  // namespace cinn::frontend
