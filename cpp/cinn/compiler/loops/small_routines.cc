// Routines on a few elements as scalar ops, which a loop runs without a call of the runtime.
#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/graph/ops/routines.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// The network exchanges only neighbours, so it is stable.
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

/// One write for each update, in order. The whole index is checked before the first.
Variables AsWrites(Builder& b, const Operation& op) {
  const Shape& shape = ops::ShapeAsSeen(op);
  const Dim count = op.inputs[2].shape()[0];
  const std::string& mode = op[attr::kMode];
  if (shape.size() != 1 || !ProvablyAtMost(1, shape[0]) || count == 0 ||
      AtWorst(count) > backend::cpu::kMostScalars || (mode != "assign" && mode != "add"))
    return {};
  const Variable all = b.Op("iota", {}, {attr::kShape(shape), attr::kDtype(Int(64))});
  const Variable index = ops::Stored(b, b.Op("take", {all, op.inputs[2]}));
  Variable result = op.inputs[0];
  for (int64_t i = 0; i < count.constant(); ++i) {
    const ir::Expr at = ir::RunTimeSize(Str(op.output().id(), "_at", i), shape[0]);
    b.Append({.def = &FindOp("read_size"), .inputs = {b.Pick(index, {i})}, .symbols = {at}});
    const Attributes place = {attr::kStarts({Dim::Of(at)}), attr::kSeenAs(op[attr::kSeenAs])};
    Variable value = b.Pick(op.inputs[1], {i});
    if (mode == "add") value = b.Add(b.Op("strided_view", {result}, place), value);
    result = b.Op("update", {result, value}, place);
  }
  return {result};
}

}  // namespace

Program ExpandSmallRoutines(const Program& program, const IdSet& fetched) {
  if (!pass::HasOneOf(program, {"sort", "scatter"})) return program;
  return pass::Rewriter::Run(program, fetched, [](Builder& b, const Operation& op) {
    return op.op_type() == "scatter" ? AsWrites(b, op) : AsNetwork(b, op);
  });
}

}  // namespace cinn::compiler
