#include "cinn/compiler/explain.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cinn/frontend/op.h"

namespace cinn::compiler {
namespace {

using frontend::Variable;

/// Its number, and the first few kinds of op that compute something.
std::string NameOf(const fusion::Group& group, size_t number) {
  constexpr size_t kNamedOps = 3;
  std::vector<std::string_view> kinds;
  for (const frontend::Instruction& op : group.ops) {
    if (kinds.size() < kNamedOps && !op->def->is_view &&
        std::ranges::count(kinds, op->op_type()) == 0)
      kinds.push_back(op->op_type());
  }
  if (kinds.empty()) kinds.push_back(group.ops.back()->op_type());
  return Str("k", number, "_", Join(kinds, "_"));
}

KernelReport Describe(const fusion::Group& group, size_t number) {
  KernelReport kernel{NameOf(group, number)};
  for (const frontend::Instruction& op : group.ops) kernel.ops.emplace_back(op->op_type());
  const auto add = [&](const frontend::Variables& variables, std::vector<std::string>& ids) {
    for (const Variable& variable : variables) {
      ids.push_back(variable.id());
      kernel.bytes_moved += ElementCount(variable.shape()) * variable.type().bytes();
    }
  };
  add(group.inputs, kernel.reads);
  add(group.outputs, kernel.writes);
  return kernel;
}

}  // namespace

Report Explain(const fusion::Graph& graph, const std::vector<fusion::Group>& groups) {
  Report report;
  // For each value: the kernel that writes it, or for an input, the last one that read it.
  std::unordered_map<std::string, size_t> source;
  frontend::IdSet written;
  std::set<std::pair<size_t, size_t>> explained;
  for (size_t i = 0; i < groups.size(); ++i) {
    report.kernels.push_back(Describe(groups[i], i));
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
