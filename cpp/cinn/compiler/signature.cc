#include "cinn/compiler/signature.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/frontend/op.h"
#include "cinn/frontend/ops/random.h"
#include "cinn/pass/passes.h"
#include "cinn/runtime/random.h"

namespace cinn::compiler {
namespace {

using frontend::IdSet;
using frontend::Program;
using frontend::Variable;
using frontend::Variables;

/// The program's own variables with the ids of these.
Variables Resolve(const Program& program, const Variables& variables, std::string_view role) {
  std::vector<std::string> ids;
  for (const Variable& variable : variables) {
    if (!variable.defined()) throw ValueError(role, ": expected a variable, got an empty handle");
    ids.push_back(variable.id());
  }
  Variables found = Blaming(role, [&] { return program.Find(ids); });
  for (size_t i = 0; i < found.size(); ++i) {
    const frontend::TensorType& wanted = *found[i];
    if (wanted == *variables[i]) continue;
    throw ValueError(role, ": the program's ", Quote(ids[i]), " is ", wanted, ", got one of ",
                     *variables[i]);
  }
  return found;
}

/// A symbol takes its value from a dimension of an input that is that symbol alone.
std::vector<ir::Expr> BoundSymbols(const Variables& inputs) {
  std::vector<ir::Expr> symbols;
  for (const Variable& input : inputs) {
    for (const Dim& extent : input.shape()) {
      if (extent.expr().is(ir::IrNodeTy::Var)) CollectSymbols(extent, symbols);
    }
  }
  return symbols;
}

bool AreBound(const Shape& shape, std::vector<ir::Expr> symbols) {
  const size_t bound = symbols.size();
  for (const Dim& extent : shape) CollectSymbols(extent, symbols);
  return symbols.size() == bound;
}

void CheckBound(const Shape& shape, std::vector<ir::Expr> symbols, std::string_view user) {
  if (AreBound(shape, symbols)) return;
  for (const Dim& extent : shape) CollectSymbols(extent, symbols);
  throw ValueError(user, ": expected each symbol to be a whole dimension of an input, got ",
                   Quote(symbols.back().name()), " in ", ListStr(shape));
}

}  // namespace

Signature SignatureOf(const Program& program, const Variables& feeds, const Variables& outputs) {
  Signature signature{Resolve(program, feeds, "inputs"), Resolve(program, outputs, "outputs")};
  signature.symbols = BoundSymbols(signature.inputs);
  IdSet known;
  for (const Variable& feed : signature.inputs) {
    if (std::ranges::count(program.GetInputs(), feed.id(), &Variable::id) == 0)
      throw ValueError("inputs: expected inputs of the program, got the result ", Quote(feed.id()));
    if (!known.insert(feed.id()).second)
      throw ValueError("inputs: ", Quote(feed.id()), " is fed twice");
    CheckBound(feed.shape(), signature.symbols, Str("input ", Quote(feed.id())));
  }
  const auto check_fed = [&](const Variables& variables, std::string_view user) {
    for (const Variable& variable : variables) {
      if (known.contains(variable.id())) continue;
      throw ValueError(user, ": expected data for the input ", Quote(variable.id()),
                       ", got feeds for ", ListStr(feeds, &Variable::id));
    }
  };

  std::unordered_set<ir::Expr> required;
  const auto require = [&](const frontend::Operation& op) {
    for (runtime::Requirement& requirement : InferAgain(op).requirements) {
      if (AreBound({requirement.non_negative}, signature.symbols) &&
          required.insert(requirement.non_negative.expr()).second)
        signature.requirements.push_back(std::move(requirement));
    }
  };
  const Program needed = pass::DeadCodeElimination(program, IdsOf(signature.outputs));
  for (const frontend::Instruction& op : needed.instructions()) {
    check_fed(op->inputs, op->op_type());
    for (const Variable& result : op->outputs) {
      known.insert(result.id());
      CheckBound(result.shape(), signature.symbols, op->op_type());
    }
    for (const frontend::Attribute& attribute : op->attributes) {
      if (const auto* shape = std::get_if<Shape>(&attribute.value))
        CheckBound(*shape, signature.symbols, op->op_type());
    }
  }
  // Requirements keep the program's order, so that a call reports its first mistake. Even if
  // nothing reads an ensure_shape, other shapes may rest on the lengths that it makes equal.
  for (const frontend::Instruction& op : program.instructions()) {
    const bool is_needed = op->outputs.empty() || known.contains(op->outputs.front().id());
    if (is_needed || op->op_type() == "ensure_shape") require(*op);
  }
  check_fed(signature.outputs, "outputs");
  if (std::ranges::any_of(needed.instructions(), [](const frontend::Instruction& op) {
        return frontend::ops::DrawsFromGlobalSeed(*op);
      })) {
    signature.symbols.push_back(runtime::RandomKeySymbol());
  }
  return signature;
}

}  // namespace cinn::compiler
