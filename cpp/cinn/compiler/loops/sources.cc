#include "cinn/compiler/loops/sources.h"

#include <algorithm>
#include <unordered_map>

#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"

namespace cinn::compiler {
namespace {

using namespace graph;
using ir::Expr;

/// A value is always one of these: constants, and variables that are named by their ids.
using Candidates = std::unordered_set<Expr>;

/// This keeps a long chain of merges from taking quadratic time.
constexpr size_t kMostCandidates = 16;

Expr Named(const Variable& value) { return ir::Var(value.id(), value.type()); }

std::vector<std::optional<Candidates>> CandidatesOf(const Operation& op);

/// The candidates for each value of a region.
class Merges {
 public:
  explicit Merges(const Program& region) {
    for (const Instruction& op : region.instructions()) {
      if (const Expr constant = ConstantOf(op.get()); constant.defined()) {
        merged_[op->output().id()] = {constant};
      } else if (op->op_type() == "select" && op->inputs[1].shape() == op->output().shape() &&
                 op->inputs[2].shape() == op->output().shape()) {
        Merge(op->output(), {Named(op->inputs[1]), Named(op->inputs[2])});
      } else if (ops::IsLoop(*op) || ops::IsBranch(*op)) {
        auto result = op->outputs.begin();
        for (const std::optional<Candidates>& candidates : CandidatesOf(*op)) {
          if (candidates) Merge(*result, *candidates);
          ++result;
        }
      }
    }
  }

  Candidates Of(const Expr& value) const {
    const auto found = value.is_constant() ? merged_.end() : merged_.find(value.name());
    return found == merged_.end() ? Candidates{value} : found->second;
  }

 private:
  void Merge(const Variable& result, const Candidates& direct) {
    Candidates all;
    for (const Expr& candidate : direct) all.merge(Of(candidate));
    if (all.size() <= kMostCandidates) merged_[result.id()] = std::move(all);
  }

  std::unordered_map<std::string, Candidates> merged_;
};

/// Adds what `result` of `region` may be, in terms of the operands of `op`. Gives false if it may
/// be something that the region computes.
bool Trace(const Operation& op, const Program& region, const Merges& merges, size_t result,
           Candidates& found) {
  const Variables& inputs = region.GetInputs();
  const size_t carried = ops::IsLoop(op) ? op.outputs.size() : 0;
  if (carried != 0) found.insert(Named(op.inputs[result]));
  std::vector<size_t> reached = {result};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Expr& candidate : merges.Of(Named(region.outputs()[reached[next]]))) {
      if (candidate.is_constant()) {
        found.insert(candidate);
        continue;
      }
      const size_t input =
          std::ranges::find(inputs, candidate.name(), &Variable::id) - inputs.begin();
      if (input == inputs.size()) return false;
      found.insert(Named(ops::PassedOperands(op)[input]));
      if (input < carried && std::ranges::count(reached, input) == 0) reached.push_back(input);
    }
  }
  return true;
}

std::vector<std::optional<Candidates>> CandidatesOf(const Operation& op) {
  std::vector<std::optional<Candidates>> results(op.outputs.size(), Candidates());
  for (const Program& region : op.regions) {
    const auto throws = [](const Instruction& inner) { return NeverReturns(*inner); };
    if (ops::IsBranch(op) && std::ranges::any_of(region.instructions(), throws)) continue;
    const Merges merges(region);
    for (size_t r = 0; r < results.size(); ++r) {
      std::optional<Candidates>& result = results[r];
      if (result && !Trace(op, region, merges, r, *result)) result.reset();
    }
  }
  return results;
}

}  // namespace

Expr ConstantOf(const Operation* op) {
  if (op == nullptr || op->outputs.size() != 1 || op->output().rank() != 0) return {};
  const Type type = op->output().type();
  if (op->def->is_fill) return ir::Const(type, (*op)[attr::kValue]);
  return op->op_type() == "assign_value" ? ir::Const(type, (*op)[attr::kValues].At(0)) : Expr();
}

std::vector<Source> SourcesOf(const Operation& op, const Constants& constants) {
  const auto operand_of = [&](const Expr& name) {
    return *std::ranges::find(op.inputs, name.name(), &Variable::id);
  };
  std::vector<Source> sources;
  for (const std::optional<Candidates>& candidates : CandidatesOf(op)) {
    const TensorType& type = *op.outputs[sources.size()];
    Source& source = sources.emplace_back();
    Candidates distinct;
    for (const Expr& candidate : candidates.value_or(Candidates())) {
      const Expr constant = candidate.is_constant() ? candidate : constants(operand_of(candidate));
      distinct.insert(constant.defined() ? constant : candidate);
    }
    if (distinct.size() != 1) continue;
    if (const Expr& only = *distinct.begin(); only.is_constant()) {
      source.constant = only;
    } else if (type == *operand_of(only)) {
      source.operand = operand_of(only);
    }
  }
  return sources;
}

bool NeverReturns(const Operation& op) {
  const auto* flag = std::get_if<bool>(op.FindAttr(attr::kNeverReturns.name));
  return flag != nullptr && *flag;
}

}  // namespace cinn::compiler
