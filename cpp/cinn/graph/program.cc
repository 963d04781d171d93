#include "cinn/graph/program.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <unordered_map>

#include "cinn/common/limits.h"
#include "cinn/graph/op.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

std::atomic<int64_t> next_name_id = 0;

std::string_view KindOf(const AttrValue& value) {
  static constexpr std::array kKinds = {
      "a bool",  "an int",         "a float", "a number", "a string",
      "a dtype", "a list of ints", "a shape", "a tensor", "a list of tensor types"};
  static_assert(kKinds.size() == std::variant_size_v<AttrValue>);
  return kKinds[value.index()];
}

void CollectOwnSymbols(const Operation& op, std::vector<ir::Expr>& symbols) {
  const auto collect = [&](const Shape& shape) {
    for (const Dim& size : shape) CollectSymbols(size, symbols);
  };
  for (const Variable& operand : op.inputs) collect(operand.shape());
  for (const Variable& result : op.outputs) collect(result.shape());
  for (const Attribute& attribute : op.attributes) {
    if (const auto* shape = std::get_if<Shape>(&attribute.value)) collect(*shape);
  }
  for (const ir::Expr& symbol : op.symbols) collect({LimitOf(symbol).value_or(0)});
}

}  // namespace

Variable::Variable(TensorType type, std::string id)
    : data_(std::make_shared<Data>(
          Data{std::move(type), id.empty() ? Str("var_", next_name_id++) : std::move(id)})) {}

std::vector<TensorType> TypesOf(const Variables& variables) {
  std::vector<TensorType> types;
  types.reserve(variables.size());
  for (const Variable& variable : variables) types.push_back(*variable);
  return types;
}

std::vector<std::string> IdList(const Variables& variables) {
  std::vector<std::string> ids;
  for (const Variable& variable : variables) ids.push_back(variable.id());
  return ids;
}

IdSet IdsOf(const Variables& variables) {
  IdSet ids;
  for (const Variable& variable : variables) ids.insert(variable.id());
  return ids;
}

Placeholder::Placeholder(Type type, Shape shape, std::string id)
    : Variable({type, std::move(shape)}, std::move(id)) {
  Blaming(Str("input ", Quote(this->id())), [&] { CheckTensorType(**this); });
  (*this)->is_input = true;
}

void ResetNameId() { next_name_id = 0; }

void CheckTensorType(const TensorType& type) {
  if (!type.type.is_dtype() && !type.type.is_complex()) {
    throw TypeError("expected a dtype (", Join(common::AllDtypes()), "), got ", type.type);
  }
  if (type.rank() > limits::kRank) {
    throw ValueError("expected at most ", limits::kRank, " dimensions, got ", type.rank());
  }
  int64_t bytes = type.type.bytes();
  std::ranges::for_each(type.shape, ir::CheckFormula);
  for (const Dim& extent : type.shape) {
    if (!extent.is_constant()) continue;
    if (extent.constant() < 0) throw ValueError("expected sizes of 0 or more, got ", type);
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent.constant(), 1), &bytes)) {
      throw ValueError("the size of ", type, " overflows 64 bits");
    }
  }
}

void CheckNesting(size_t depth) {
  if (depth <= limits::kRegionNesting) return;
  throw ValueError("expected loops and branches to nest at most ", limits::kRegionNesting, " deep");
}

std::string_view Operation::op_type() const { return def->name; }

const AttrValue* Operation::FindAttr(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &found->value;
}

void Operation::Set(Attribute attribute) {
  const Attribute& declared = def->Declared(attribute.name);
  if (declared.value.index() != attribute.value.index()) {
    throw TypeError(op_type(), ": expected ", KindOf(declared.value), " for the attribute ",
                    attribute.name, ", got ", KindOf(attribute.value));
  }
  attributes[&declared - def->attributes.data()].value = std::move(attribute.value);
}

std::span<const ir::Expr> Operation::lasting_symbols() const {
  return std::span(symbols).subspan(def->counts && !symbols.empty() ? 1 : 0);
}

bool Operation::has_effects() const {
  bool found = def->has_effects || !lasting_symbols().empty();
  if (found || regions.empty()) return found;
  ForEachOp(*this, [&](const Operation& inner) { found |= inner.def->has_effects; });
  return found;
}

void ForEachOp(const Operation& op, const std::function<void(const Operation&)>& visit) {
  visit(op);
  for (const Program& region : op.regions) {
    for (const Instruction& inner : region.instructions()) ForEachOp(*inner, visit);
  }
}

std::vector<ir::Expr> SymbolsIn(const Operation& op) {
  std::vector<ir::Expr> symbols;
  ForEachOp(op, [&](const Operation& inner) { CollectOwnSymbols(inner, symbols); });
  return symbols;
}

std::vector<ir::Expr> OwnSymbolsIn(const Operation& op) {
  std::vector<ir::Expr> symbols;
  CollectOwnSymbols(op, symbols);
  return symbols;
}

const Instruction& Program::operator[](size_t i) const {
  if (i >= size()) throw IndexError("expected an instruction in [0, ", size(), "), got ", i);
  return instructions_[i];
}

Variables Program::Find(const std::vector<std::string>& ids) const {
  std::unordered_map<std::string_view, const Variable*> by_id;
  for (const Variable& input : inputs_) by_id[input.id()] = &input;
  for (const Instruction& instruction : instructions_) {
    for (const Variable& output : instruction->outputs) by_id[output.id()] = &output;
  }
  Variables found;
  for (const std::string& id : ids) {
    if (!by_id.contains(id)) throw ValueError("the program has no variable named ", Quote(id));
    found.push_back(*by_id[id]);
  }
  return found;
}

IdSet Program::UnreadIds() const {
  IdSet unread;
  for (const Instruction& instruction : instructions_) {
    for (const Variable& input : instruction->inputs) unread.erase(input.id());
    for (const Variable& output : instruction->outputs) unread.insert(output.id());
  }
  return unread;
}

}  // namespace cinn::graph
