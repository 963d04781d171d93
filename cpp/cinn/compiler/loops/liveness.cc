// Liveness across regions. It starts from the results and the effects, and marks what they need, so
// a cycle of carried values that nothing else reads stays unmarked.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"

namespace cinn::compiler {
namespace {

using namespace graph;

/// The program or one of its regions.
struct Scope {
  struct Place {
    std::optional<size_t> op;  // Nothing for an input.
    size_t number;             // Among that op's results, or among the inputs.
  };

  const Program& program;
  Scope* parent;
  size_t owner;  // The position of its op in `parent`.
  std::unordered_map<std::string, Place> places;
  std::unordered_map<ir::Expr, size_t> definers;
  std::unordered_map<size_t, std::vector<Scope*>> regions;
  IdSet live;
  std::unordered_set<ir::Expr> live_symbols;
  std::vector<bool> runs;
};

size_t CarriedBy(const Operation& op) { return ops::IsLoop(op) ? op.outputs.size() : 0; }

class Liveness {
 public:
  Liveness(const Program& program, const IdSet& fetched) {
    Scope& outermost = Open(program, nullptr, 0);
    for (const std::string& id : fetched) {
      if (outermost.places.contains(id)) Need(outermost, id);
    }
    for (Scope& scope : scopes_) {
      for (size_t i = 0; i < scope.program.size(); ++i) {
        if (scope.program[i]->def->has_effects) Run(scope, i);
      }
    }
    while (!pending_.empty()) {
      const auto [scope, place] = pending_.back();
      pending_.pop_back();
      place.op ? FollowResult(*scope, *place.op, place.number) : FollowInput(*scope, place.number);
    }
  }

  std::vector<Instruction> Kept() const { return Kept(scopes_.front()); }

 private:
  Scope& Open(const Program& program, Scope* parent, size_t owner) {
    Scope& scope = scopes_.emplace_back(Scope{program, parent, owner});
    scope.runs.resize(program.size());
    for (size_t i = 0; i < program.GetInputs().size(); ++i)
      scope.places[program.GetInputs()[i].id()] = {{}, i};
    for (size_t i = 0; i < program.size(); ++i) {
      const Operation& op = *program[i];
      for (size_t r = 0; r < op.outputs.size(); ++r) scope.places[op.outputs[r].id()] = {i, r};
      for (const ir::Expr& symbol : op.lasting_symbols()) scope.definers[symbol] = i;
      for (const Program& region : op.regions) scope.regions[i].push_back(&Open(region, &scope, i));
    }
    return scope;
  }

  void Need(Scope& scope, const std::string& id) {
    if (scope.live.insert(id).second) pending_.emplace_back(&scope, scope.places.at(id));
  }

  /// A length that a loop or a branch defines needs one of the results that have it.
  void Need(Scope* scope, const ir::Expr& symbol) {
    while (scope != nullptr && !scope->definers.contains(symbol)) scope = scope->parent;
    if (scope == nullptr || !scope->live_symbols.insert(symbol).second) return;
    const size_t position = scope->definers.at(symbol);
    Run(*scope, position);
    for (const Variable& result : scope->program[position]->outputs) {
      if (std::ranges::count(result.shape(), Dim::Of(symbol)) != 0)
        return Need(*scope, result.id());
    }
  }

  void NeedSymbols(Scope& scope, const Shape& sizes) {
    for (const Dim& size : sizes) {
      for (const ir::Expr& symbol : SymbolsOf(size)) Need(&scope, symbol);
    }
  }

  void Run(Scope& scope, size_t position) {
    if (scope.runs[position]) return;
    scope.runs[position] = true;
    if (scope.parent != nullptr) Run(*scope.parent, scope.owner);
    const Operation& op = *scope.program[position];
    if (op.regions.empty()) {
      for (const Variable& operand : op.inputs) Need(scope, operand.id());
      for (const ir::Expr& symbol : OwnSymbolsIn(op)) Need(&scope, symbol);
    } else if (op.def->counts) {
      NeedSymbols(scope, {ops::CountOf(op)});
    } else {
      Need(scope, (ops::IsLoop(op) ? op.outputs : op.inputs)[0].id());
    }
  }

  void FollowResult(Scope& scope, size_t position, size_t result) {
    Run(scope, position);
    const Operation& op = *scope.program[position];
    if (op.regions.empty()) return;
    NeedSymbols(scope, op.outputs[result].shape());
    if (ops::IsLoop(op)) Need(scope, op.inputs[result].id());
    for (Scope* region : scope.regions.at(position))
      Need(*region, region->program.outputs()[result].id());
  }

  void FollowInput(const Scope& scope, size_t input) {
    if (scope.parent == nullptr) return;
    const Operation& op = *scope.parent->program[scope.owner];
    Need(*scope.parent,
         (input < CarriedBy(op) ? op.outputs[input] : ops::PassedOperands(op)[input]).id());
  }

  static std::vector<Instruction> Kept(const Scope& scope) {
    std::vector<Instruction> kept;
    for (size_t i = 0; i < scope.program.size(); ++i) {
      if (!scope.runs[i]) continue;
      kept.push_back(scope.program[i]->regions.empty() ? scope.program[i] : Pruned(scope, i));
    }
    return kept;
  }

  static Variables Those(std::span<const Variable> values, const std::vector<bool>& is_kept) {
    Variables kept;
    for (size_t i = 0; i < values.size(); ++i) {
      if (is_kept[i]) kept.push_back(values[i]);
    }
    return kept;
  }

  static Instruction Pruned(const Scope& scope, size_t position) {
    const Operation& op = *scope.program[position];
    const std::vector<Scope*>& regions = scope.regions.at(position);
    std::vector<bool> is_given;
    for (const Variable& result : op.outputs) is_given.push_back(scope.live.contains(result.id()));
    std::vector<bool> is_passed = is_given;
    is_passed.resize(CarriedBy(op));
    for (size_t i = is_passed.size(); i < ops::PassedOperands(op).size(); ++i) {
      is_passed.push_back(std::ranges::any_of(regions, [&](const Scope* region) {
        return region->live.contains(region->program.GetInputs()[i].id());
      }));
    }
    const auto pruned = std::make_shared<Operation>(
        Operation{op.def, Those(ops::PassedOperands(op), is_passed), op.attributes,
                  Those(op.outputs, is_given), op.origin, op.symbols});
    std::erase_if(pruned->symbols, [&](const ir::Expr& symbol) {
      return scope.definers.contains(symbol) && !scope.live_symbols.contains(symbol);
    });
    if (ops::IsBranch(op)) {
      pruned->inputs.insert(pruned->inputs.begin(), op.inputs[0]);
      pruned->Set(attr::kResults(TypesOf(pruned->outputs)));
    }
    for (const Scope* region : regions) {
      pruned->regions.emplace_back(Those(region->program.GetInputs(), is_passed), Kept(*region),
                                   Those(region->program.outputs(), is_given));
    }
    return pruned;
  }

  std::deque<Scope> scopes_;
  std::vector<std::pair<Scope*, Scope::Place>> pending_;
};

}  // namespace

Program PruneRegions(const Program& program, const IdSet& fetched) {
  return {program.GetInputs(),
          Liveness(program, fetched.empty() ? program.UnreadIds() : fetched).Kept(),
          program.outputs()};
}

}  // namespace cinn::compiler
