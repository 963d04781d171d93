// A sorting network in place of the routine. It exchanges only neighbours, so it is stable.
#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/routines.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

Variables AsNetwork(Builder& b, const Operation& op) {
  if (op.op_type() != "sort" || op.output().rank() == 0) return {};
  const Shape& shape = op.output().shape();
  const Dim length = shape[ops::WorkingAxis(op)];
  if (length != ElementCount(shape) || length == 0 || AtWorst(length) > backend::cpu::kMostScalars)
    return {};
  const Variable row = b.Reshape(op.inputs[0], {length});
  Variables items;
  for (int64_t i = 0; i < length.constant(); ++i) items.push_back(b.Pick(row, {i}));
  for (size_t round = 0; round < items.size(); ++round) {
    for (size_t i = round % 2; i + 1 < items.size(); i += 2) {
      const Variable low = items[op[attr::kIsAscend] ? i : i + 1];
      const Variable high = items[op[attr::kIsAscend] ? i + 1 : i];
      Variable stay = b.Op("less_equal", {low, high});
      if (high.type().is_float()) stay = b.LogicalOr(stay, b.IsNan(high));
      const Variable first = b.Select(stay, items[i], items[i + 1]);
      items[i + 1] = b.Select(stay, items[i + 1], items[i]);
      items[i] = first;
    }
  }
  for (Variable& item : items) item = b.Reshape(item, {1});
  return {b.Reshape(b.Concat(items), shape)};
}

}  // namespace

Program ExpandSmallSorts(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"sort"})) return program;
  return pass::Rewriter::Run(program, fetched, AsNetwork);
}

}  // namespace cinn::compiler
