#include "cinn/graph/batching/variation.h"

#include <algorithm>

#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

bool Intersect(const std::vector<ir::Expr>& a, const std::vector<ir::Expr>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

bool ReadsAny(const Operation& op, const IdSet& ids) {
  return std::ranges::any_of(op.inputs, [&](const Variable& x) { return ids.contains(x.id()); });
}

/// Sets the flags of `flags` that the first of `more` have, and gives whether that changed any.
bool Include(std::vector<bool>& flags, const std::vector<bool>& more) {
  const std::vector<bool> before = flags;
  for (size_t i = 0; i < more.size(); ++i) flags[i] = flags[i] || more[i];
  return flags != before;
}

}  // namespace

Variation::Variation(const Program& region, const std::vector<bool>& inputs,
                     std::vector<ir::Expr> symbols)
    : symbols_(std::move(symbols)) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) values_.insert(region.GetInputs()[i].id());
  }
  for (size_t next = 0; next < region.size(); next += steps_.back().ops.size()) {
    const Operation& op = *region[next];
    const std::span one = std::span(region.instructions()).subspan(next, 1);
    if (!Varies(op)) {
      steps_.push_back({Step::kShared, one});
    } else if (StartsRagged(op)) {
      steps_.push_back(RaggedFrom(region, next));
    } else {
      const std::vector<bool> results = ResultsThatVary(op);
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i]) values_.insert(op.outputs[i].id());
      }
      std::ranges::copy(op.lasting_symbols(), std::back_inserter(symbols_));
      steps_.push_back({Step::kBatched, one});
    }
  }
}

std::vector<bool> Variation::Vary(std::span<const Variable> values) const {
  std::vector<bool> flags;
  for (const Variable& value : values) flags.push_back(values_.contains(value.id()));
  return flags;
}

bool Variation::Varies(const Dim& size) const { return Intersect(SymbolsOf(size), symbols_); }

bool Variation::Varies(const Operation& op) const {
  bool draws = false;
  ForEachOp(op, [&](const Operation& inner) { draws |= inner.def->is_random; });
  return draws || ReadsAny(op, values_) || Intersect(SymbolsIn(op), symbols_);
}

bool Variation::IsRagged(const Variable& value) const {
  return std::ranges::any_of(value.shape(), [&](const Dim& length) { return Varies(length); });
}

bool Variation::StartsRagged(const Operation& op) const {
  return (!op.regions.empty() && !op.lasting_symbols().empty()) ||
         std::ranges::any_of(op.outputs, [&](const Variable& x) { return IsRagged(x); });
}

std::vector<bool> Variation::ResultsThatVary(const Operation& op) const {
  std::vector<bool> all(op.outputs.size(), true);
  std::vector<bool> passed = Vary(ops::PassedOperands(op));
  const auto given_by = [&](const Program& region) {
    return Variation(region, passed, symbols_).Vary(region.outputs());
  };
  if (ops::IsBranch(op) && !values_.contains(op.inputs[0].id())) {
    std::vector<bool> results = given_by(op.regions[0]);
    Include(results, given_by(op.regions[1]));
    return results;
  }
  if (!ops::IsLoop(op) || (op.def->counts && Varies(ops::CountOf(op)))) return all;
  const auto test_varies = [&] { return !op.def->counts && passed[0]; };
  while (!test_varies() && Include(passed, given_by(op.regions[0]))) continue;
  passed.resize(all.size());
  return test_varies() ? all : passed;
}

Variation::Step Variation::RaggedFrom(const Program& region, size_t first) {
  const std::span later = std::span(region.instructions()).subspan(first);
  std::vector<std::vector<ir::Expr>> mentioned;
  for (const Instruction& op : later) mentioned.push_back(SymbolsIn(*op));
  size_t count = 1;
  for (size_t i = 0; i < count; ++i) {
    const std::span lasting = later[i]->lasting_symbols();
    const std::vector<ir::Expr> defined(lasting.begin(), lasting.end());
    std::ranges::copy(defined, std::back_inserter(symbols_));
    IdSet ragged;
    for (const Variable& result : later[i]->outputs) {
      values_.insert(result.id());
      if (IsRagged(result)) ragged.insert(result.id());
    }
    for (size_t j = count; j < later.size(); ++j) {
      if (ReadsAny(*later[j], ragged) || Intersect(defined, mentioned[j])) count = j + 1;
    }
  }
  IdSet read = IdsOf(region.outputs());
  for (const Instruction& op : later.subspan(count)) read.merge(IdsOf(op->inputs));
  Step step{Step::kRagged, later.first(count)};
  for (const Instruction& op : step.ops) {
    std::ranges::copy_if(op->outputs, std::back_inserter(step.results),
                         [&](const Variable& x) { return read.contains(x.id()); });
  }
  return step;
}

}  // namespace cinn::graph
