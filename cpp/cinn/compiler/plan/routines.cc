// The ops that have a loop nest or a call of their own.
#include "cinn/graph/ops/routines.h"

#include "cinn/backend/cpu/routines/routines.h"
#include "cinn/backend/cuda/routines/routines.h"
#include "cinn/compiler/back_end.h"
#include "cinn/graph/ops/placement.h"

namespace cinn::compiler {
namespace {

using namespace graph::attr;
using backend::Routine;
using graph::Operation;
using graph::Variable;
using runtime::Plan;

/// The function `cinn.<family>` serves every name of the form `cinn.<family>: <detail>`.
std::optional<std::string> FamilyOf(const std::string& name) {
  const size_t colon = name.find(": ");
  if (!name.starts_with("cinn.") || colon == std::string::npos) return {};
  return name.substr(0, colon);
}

PackedFunc RegisteredFor(const Operation& op) {
  const std::string& name = op[kFunction];
  const std::optional<PackedFunc> function = Registry::Get(FamilyOf(name).value_or(name));
  if (!function)
    throw ValueError(op.op_type(), ": expected the name of a registered function, got ",
                     Quote(name));
  return *function;
}

/// `x`, an operand or a result of `op`, around the axis that `op` works along.
backend::Rows RowsOf(const Operation& op, const Variable& x) {
  const std::span shape(x == op.inputs[0] ? graph::ops::ShapeAsSeen(op) : x.shape());
  if (shape.empty()) return {1, 1, 1};
  const int64_t axis = graph::ops::WorkingAxis(op);
  return {ElementCount(shape.first(axis)), shape[axis], ElementCount(shape.subspan(axis + 1))};
}

ir::IrNodeTy CombinerOf(std::string_view mode) {
  using enum ir::IrNodeTy;
  if (mode == "add") return Add;
  if (mode == "mul") return Mul;
  return mode == "max" ? Max : Min;
}

backend::Search DescribeSearch(const Operation& op) {
  const std::span table(op.inputs[0].shape());
  const size_t shared = table.size() - 1;
  return {op.inputs[0].type(), ElementCount(table.first(shared)), table.back(),
          ElementCount(std::span(op.inputs[1].shape()).subspan(shared)), op[kMode] == "right"};
}

Routine Describe(const Operation& op) {
  using Results = backend::Sort::Results;
  const Variable& x = op.inputs[0];
  const auto sort = [&](Results results) {
    const Dim kept = RowsOf(op, op.output()).length;
    return backend::Sort{x.type(), RowsOf(op, x), kept, !op[kIsAscend], results};
  };
  const auto partition = [&](Results results) {
    const backend::Rows rows = RowsOf(op, x);
    return backend::Sort{x.type(), rows, rows.length, false, results, op.inputs[1].shape()[0]};
  };
  const auto query = [&](backend::BoolQuery::Kind kind) {
    return backend::BoolQuery{ElementCount(op.output().shape()), graph::ops::ShapeAsSeen(op).back(),
                              kind};
  };
  const auto batch = [&] { return ElementCount(std::span(x.shape()).first(x.rank() - 2)); };
  const std::string_view name = op.op_type();
  if (name == "sort") return sort(Results::kValues);
  if (name == "argsort") return sort(Results::kPositionsAndRanks);
  if (name == "partial_sort") return sort(Results::kValuesAndPositions);
  if (name == "partition") return partition(Results::kValues);
  if (name == "argpartition") return partition(Results::kPositions);
  if (name == "search_sorted") return DescribeSearch(op);
  if (name == "first_true") return query(backend::BoolQuery::Kind::kFirstTrue);
  if (name == "first_false") return query(backend::BoolQuery::Kind::kFirstFalse);
  if (name == "count_true") return query(backend::BoolQuery::Kind::kCountTrue);
  if (name == "true_positions")
    return backend::TruePositions{ElementCount(x.shape()), op.output().shape()[0]};
  if (name == "scan") {
    return backend::Scan{x.type(),       RowsOf(op, x), CombinerOf(op[kMode]),
                         op[kExclusive], op[kReverse],  op[kInFloat64]};
  }
  if (name == "ordered_prod") return backend::OrderedProduct{x.type(), RowsOf(op, x)};
  if (name == "scatter") {
    backend::Scatter scatter{x.type(), RowsOf(op, x), op.inputs[2].shape()[0]};
    if (op[kMode] != "assign") scatter.combiner = CombinerOf(op[kMode]);
    return scatter;
  }
  if (name == "upper_cholesky") return backend::Cholesky{batch(), x.shape().back()};
  if (name == "forward_substitution") {
    return backend::Substitution{batch(), x.shape().back(), op.output().shape().back(),
                                 op[kUnitDiagonal]};
  }
  throw InternalError("no back end has the routine ", name);
}

AddLaunches OnCpu(const Routine& routine, KernelReport& report) {
  backend::cpu::Launches launches =
      std::visit([](const auto& one) { return backend::cpu::LaunchesOf(one); }, routine);
  report.schedule = Join(launches, "\n", [](const Plan::Launch& launch) {
    return Str(Brief(launch.tasks), " tasks of a library routine");
  });
  return [launches = std::move(launches)](const std::vector<int>& buffers, PlanBuilder& plan) {
    for (Plan::Launch launch : launches) {
      launch.buffers = buffers;
      plan.AddStep(std::move(launch), buffers);
    }
  };
}

AddLaunches OnGpu(const Routine& routine, int buffers, const Target& target, KernelReport& report) {
  backend::cuda::RoutineWriter out(buffers);
  std::visit([&](const auto& one) { Write(out, one); }, routine);
  return CompileForGpu(std::move(out).Finish(), backend::cuda::ChosenArchitecture(target), report);
}

AddLaunches Calling(const std::string& name, const PackedFunc& function, const Operation& op) {
  return [name, function, inputs = std::ssize(op.inputs), pairs = op[kPairs]](
             const std::vector<int>& buffers, PlanBuilder& plan) {
    const auto results = buffers.begin() + inputs;
    plan.AddStep(Plan::PackedCall{name,
                                  function,
                                  {buffers.begin(), results},
                                  {results, buffers.end()},
                                  FamilyOf(name).has_value(),
                                  pairs},
                 buffers);
  };
}

}  // namespace

AddLaunches CompileRoutine(const Operation& op, const Target& target, KernelReport& report) {
  if (op.op_type() == "call_packed") return Calling(op[kFunction], RegisteredFor(op), op);
  if (target.arch != Target::Arch::NVGPU) return OnCpu(Describe(op), report);
  return OnGpu(Describe(op), std::ssize(op.inputs) + std::ssize(op.outputs), target, report);
}

}  // namespace cinn::compiler
