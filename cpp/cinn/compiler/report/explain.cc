#include "cinn/compiler/report/explain.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/pass/traits.h"

namespace cinn::compiler {
namespace {

using graph::Variable;

/// Its number, and the first few kinds of op that compute something.
std::string NameOf(const fusion::Group& group, const std::string& number) {
  constexpr size_t kNamedOps = 3;
  std::vector<std::string_view> kinds;
  for (const graph::Instruction& op : group.ops) {
    if (kinds.size() < kNamedOps && !op->def->is_view &&
        std::ranges::count(kinds, op->op_type()) == 0)
      kinds.push_back(op->op_type());
  }
  if (kinds.empty()) kinds.push_back(group.ops.back()->op_type());
  return Str(number, "_", Join(kinds, "_"));
}

std::vector<ValueReport> Describe(const graph::Variables& variables) {
  std::vector<ValueReport> values;
  values.reserve(variables.size());
  for (const Variable& value : variables)
    values.push_back({value.id(), value.type(), value.shape()});
  return values;
}

OpReport Describe(const graph::Operation& op) {
  OpReport report{.type = Str(op.op_type()), .results = Describe(op.outputs), .origin = op.origin};
  for (const Variable& operand : op.inputs) report.operands.push_back(operand.id());
  if (op.def->is_fill) report.fill = op[graph::attr::kValue].str();
  return report;
}

/// What a loop, a branch, a host step or a `read_size` does. Empty for any other op.
std::string ControlStr(const graph::Operation& op) {
  std::vector<std::string> lines;
  if (op.op_type() == "call_packed") return Str("calls ", op[graph::attr::kFunction]);
  if (op.def->counts) {
    lines.push_back(
        Str("for each ", op.symbols[0], " below ", Brief(graph::ops::CountOf(op)), ", in order"));
  } else if (graph::ops::IsLoop(op)) {
    lines.emplace_back("while its test holds");
  } else if (graph::ops::IsBranch(op)) {
    lines.emplace_back("one of two branches");
  }
  for (const ir::Expr& symbol : op.lasting_symbols())
    lines.push_back(Str("finds the size ", symbol));
  return Join(lines, "\n");
}

Dim BytesOf(const Variable& value) { return ElementCount(value.shape()) * value.type().bytes(); }

KernelReport Describe(const fusion::Group& group, const std::string& number) {
  KernelReport kernel{NameOf(group, number)};
  if (const graph::Operation& first = *group.ops[0]; first.def->is_routine())
    kernel.schedule = ControlStr(first);
  for (const graph::Instruction& op : group.ops) {
    kernel.ops.push_back(Describe(*op));
    if (op->op_type() == "assign_value") kernel.bytes_moved += BytesOf(op->output());
  }
  const auto add = [&](const graph::Variables& variables, std::vector<std::string>& ids) {
    for (const Variable& variable : variables) {
      ids.push_back(variable.id());
      kernel.bytes_moved += BytesOf(variable);
    }
  };
  add(group.inputs, kernel.reads);
  add(group.outputs, kernel.writes);
  return kernel;
}

}  // namespace

Report Explain(const graph::Variables& inputs, const graph::Variables& outputs,
               const fusion::Graph& graph, const std::vector<fusion::Group>& groups,
               const std::string& prefix) {
  Report report{.inputs = Describe(inputs),
                .outputs = Describe(outputs),
                .on_gpu = graph.target().arch == Target::Arch::NVGPU};
  // For each value: the kernel that writes it, or for an input, the last one that read it.
  std::unordered_map<std::string, size_t> source;
  graph::IdSet written;
  std::set<std::pair<size_t, size_t>> explained;
  for (size_t i = 0; i < groups.size(); ++i) {
    report.kernels.push_back(Describe(groups[i], Str(prefix, i)));
    for (const std::string& value : report.kernels[i].reads) {
      const size_t other = source.try_emplace(value, i).first->second;
      if (!written.contains(value)) source[value] = i;
      if (other == i || !explained.emplace(other, i).second) continue;
      report.boundaries.push_back({report.kernels[other].name, report.kernels[i].name, value,
                                   graph.ReasonBetween(groups[other], groups[i])});
    }
    for (const std::string& value : report.kernels[i].writes) {
      source[value] = i;
      written.insert(value);
    }
  }
  return report;
}

}  // namespace cinn::compiler
