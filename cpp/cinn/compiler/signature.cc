#include "cinn/compiler/signature.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/op.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/graph/ops/random.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/runtime/failure_text.h"
#include "cinn/runtime/random.h"

namespace cinn::compiler {
namespace {

using graph::IdSet;
using graph::Program;
using graph::Variable;
using graph::Variables;

/// The program's own variables with the ids of these.
Variables Resolve(const Program& program, const Variables& variables, std::string_view role) {
  std::vector<std::string> ids;
  for (const Variable& variable : variables) {
    if (!variable.defined()) throw ValueError(role, ": expected a variable, got an empty handle");
    ids.push_back(variable.id());
  }
  Variables found = Blaming(role, [&] { return program.Find(ids); });
  for (size_t i = 0; i < found.size(); ++i) {
    const graph::TensorType& wanted = *found[i];
    if (wanted == *variables[i]) continue;
    throw ValueError(role, ": the program's ", Quote(ids[i]), " is ", wanted, ", got one of ",
                     *variables[i]);
  }
  return found;
}

using Symbols = std::vector<ir::Expr>;

/// A symbol takes its value from a dimension of an input that is that symbol alone.
Symbols BoundSymbols(const Variables& inputs) {
  Symbols symbols;
  for (const Variable& input : inputs) {
    for (const Dim& extent : input.shape()) {
      const ir::Expr formula = extent.expr();
      if (formula.is(ir::IrNodeTy::Var) && !IsRunTimeSymbol(formula))
        CollectSymbols(extent, symbols);
    }
  }
  return symbols;
}

bool Has(const Symbols& symbols, const ir::Expr& symbol) {
  return std::ranges::count(symbols, symbol) != 0;
}

void CheckBound(const Symbols& used, const Symbols& bound, std::string_view user) {
  for (const ir::Expr& symbol : used) {
    if (Has(bound, symbol)) continue;
    if (IsRunTimeSymbol(symbol))
      throw ValueError(user, ": the symbol ", symbol,
                       " has no value here: it belongs to another program, or to a loop or a "
                       "branch that has ended");
    throw ValueError(user, ": expected each symbol to be a whole dimension of an input, got ",
                     Quote(symbol.name()));
  }
}

/// Checks that each symbol has one value wherever it is used. Adds those that ops define to `all`.
void CheckScopes(const Program& program, Symbols bound, Symbols& all) {
  for (const graph::Instruction& op : program.instructions()) {
    Symbols inside = bound;
    for (const ir::Expr& symbol : op->symbols) {
      CheckBound(SymbolsOf(LimitOf(symbol).value_or(0)), bound, op->op_type());
      if (Has(inside, symbol))
        throw ValueError(op->op_type(), ": the symbol ", symbol, " is defined twice");
      inside.push_back(symbol);
      if (!Has(all, symbol)) all.push_back(symbol);
    }
    // The sizes of a branch's results have no values within it.
    for (const Program& region : op->regions)
      CheckScopes(region, op->regions.size() > 1 ? bound : inside, all);
    std::ranges::copy(op->lasting_symbols(), std::back_inserter(bound));
    CheckBound(OwnSymbolsIn(*op), bound, op->op_type());
  }
}

/// A file goes without its folder, since saved files hold the message.
std::string WithOrigin(const std::string& message, const graph::Origin& origin) {
  if (!origin.known()) return message;
  const std::string name = origin.file.substr(origin.file.find_last_of('/') + 1);
  return runtime::WithPlace(message, origin.line == 0 ? origin.file : Str(name, ":", origin.line));
}

/// Requirements keep the program's order, so that a call reports its first mistake. Even if nothing
/// reads an ensure_shape, other shapes may rest on the lengths that it makes equal.
std::vector<runtime::Requirement> RequirementsOf(const Program& program, const Program& needed,
                                                 const std::function<bool(const Dim&)>& is_wanted) {
  const std::unordered_set<graph::Instruction> running(needed.instructions().begin(),
                                                       needed.instructions().end());
  std::unordered_set<ir::Expr> seen;
  std::vector<runtime::Requirement> requirements;
  for (const graph::Instruction& op : program.instructions()) {
    if (!running.contains(op) && op->op_type() != "ensure_shape") continue;
    for (runtime::Requirement& requirement : InferAgain(*op).requirements) {
      if (!is_wanted(requirement.non_negative) ||
          !seen.insert(requirement.non_negative.expr()).second)
        continue;
      requirement.message = WithOrigin(requirement.message, op->origin);
      requirements.push_back(std::move(requirement));
    }
  }
  return requirements;
}

bool AreAllIn(const Symbols& used, const Symbols& symbols) {
  return std::ranges::all_of(used, [&](const ir::Expr& symbol) { return Has(symbols, symbol); });
}

Program Requiring(const Program& program, const IdSet& fetched, const Symbols& symbols,
                  bool is_region) {
  const Program needed = pass::DeadCodeElimination(program, fetched);
  const auto is_wanted = [&](const Dim& formula) {
    return (is_region || HasRunTimeSymbols(formula)) && AreAllIn(SymbolsOf(formula), symbols);
  };
  graph::ProgramBuilder checks;
  for (const auto& [formula, message, kind] : RequirementsOf(program, needed, is_wanted)) {
    checks.Append("require", {},
                  {graph::attr::kNonNegative({formula}), graph::attr::kMessage(message),
                   graph::attr::kIsIndex(kind == ErrorKind::kIndex)});
  }
  std::vector<graph::Instruction> ops =
      pass::RewriteRegions(needed, [&](const Program& region, const IdSet& outputs) {
        return Requiring(region, outputs, symbols, true);
      }).instructions();
  std::ranges::copy(checks.instructions(), std::back_inserter(ops));
  return {program.GetInputs(), std::move(ops)};
}

}  // namespace

Program WithRequirements(const Program& program, const Signature& signature) {
  const auto is_plain = [](const graph::Instruction& op) {
    return op->symbols.empty() && op->regions.empty();
  };
  if (std::ranges::all_of(program.instructions(), is_plain)) return program;
  return Requiring(program, IdsOf(signature.outputs), signature.symbols, /*is_region=*/false);
}

void SplitComplex(Program& program, Signature& signature) {
  if (!graph::ops::TouchesComplex(program)) return;
  const IdSet fetched = IdsOf(signature.outputs);
  program = pass::SplitComplex(frontend::TranslateSpellings(program, fetched), fetched);
  int64_t position = 0;
  for (Variables* arguments : {&signature.inputs, &signature.outputs}) {
    for (Variable& argument : *arguments) {
      if (argument.type().is_complex()) {
        signature.complex.push_back(position);
        argument = program.Find({argument.id()})[0];
      }
      ++position;
    }
  }
}

void AddNewSymbols(const Program& program, Signature& signature) {
  Symbols& all = signature.symbols;
  for (const graph::Instruction& outer : program.instructions()) {
    ForEachOp(*outer, [&](const graph::Operation& op) {
      for (const ir::Expr& symbol : op.symbols) {
        if (!Has(all, symbol))
          all.insert(std::ranges::find(all, runtime::RandomKeySymbol()), symbol);
      }
    });
  }
}

std::vector<runtime::Requirement> RequiredIn(const Program& program) {
  using namespace graph::attr;
  std::unordered_set<ir::Expr> seen;
  std::vector<runtime::Requirement> requirements;
  for (const graph::Instruction& op : program.instructions()) {
    if (op->op_type() != "require") continue;
    for (const Dim& formula : (*op)[kNonNegative]) {
      if (seen.insert(formula.expr()).second)
        requirements.push_back({formula, WithOrigin((*op)[kMessage], op->origin),
                                (*op)[kIsIndex] ? ErrorKind::kIndex : ErrorKind::kValue});
    }
  }
  return requirements;
}

Signature SignatureOf(const Program& program, const Variables& feeds, const Variables& outputs) {
  Signature signature{Resolve(program, feeds, "inputs"), Resolve(program, outputs, "outputs")};
  signature.symbols = BoundSymbols(signature.inputs);
  IdSet known;
  for (const Variable& feed : signature.inputs) {
    if (std::ranges::count(program.GetInputs(), feed.id(), &Variable::id) == 0)
      throw ValueError("inputs: expected inputs of the program, got the result ", Quote(feed.id()));
    if (!known.insert(feed.id()).second)
      throw ValueError("inputs: ", Quote(feed.id()), " is fed twice");
    for (const Dim& extent : feed.shape())
      CheckBound(SymbolsOf(extent), signature.symbols, Str("input ", Quote(feed.id())));
  }
  const auto check_fed = [&](const Variables& variables, std::string_view user) {
    for (const Variable& variable : variables) {
      if (known.contains(variable.id())) continue;
      throw ValueError(user, ": expected data for the input ", Quote(variable.id()),
                       ", got feeds for ", ListStr(feeds, &Variable::id));
    }
  };

  const Program needed = pass::DeadCodeElimination(program, IdsOf(signature.outputs));
  for (const graph::Instruction& op : needed.instructions()) {
    check_fed(op->inputs, op->op_type());
    known.merge(IdsOf(op->outputs));
  }
  const Symbols of_inputs = signature.symbols;
  CheckScopes(needed, of_inputs, signature.symbols);
  signature.requirements = RequirementsOf(
      program, needed, [&](const Dim& formula) { return AreAllIn(SymbolsOf(formula), of_inputs); });
  check_fed(signature.outputs, "outputs");
  if (std::ranges::any_of(needed.instructions(), [](const graph::Instruction& op) {
        return graph::ops::DrawsFromGlobalSeed(*op);
      })) {
    signature.symbols.push_back(runtime::RandomKeySymbol());
  }
  return signature;
}

}  // namespace cinn::compiler
