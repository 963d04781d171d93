#include "cinn/graph/ops/control_flow.h"

#include <algorithm>

#include "cinn/graph/batching/expand.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph::ops {
namespace {

using Types = std::vector<TensorType>;

/// This bounds the time that a kernel with a `map` takes to compile.
constexpr int kMostOpsOfAnAxis = 512;

Types ResultTypes(const Operation& op) {
  if (IsBranch(op)) return op[kResults];
  Types types = TypesOf(op.regions[0].GetInputs());
  types.resize(std::min(types.size(), op.regions[0].outputs().size()));
  return types;
}

/// Throws unless `values` have these types, but for the lengths that are lasting symbols of `op`.
Shape MatchSizes(const Operation& op, const Types& types, std::span<const Variable> values) {
  if (values.size() != types.size())
    throw ValueError("expected ", types.size(), " values, got ", values.size());
  const std::span symbols = op.lasting_symbols();
  std::vector<std::optional<Dim>> sizes(symbols.size());
  for (size_t i = 0; i < types.size(); ++i) {
    bool fits = values[i].type() == types[i].type && values[i].rank() == types[i].rank();
    for (int64_t d = 0; fits && d < types[i].rank(); ++d) {
      const Dim& length = values[i].shape()[d];
      const size_t symbol = std::ranges::find(symbols, types[i].shape[d].expr()) - symbols.begin();
      if (symbol < sizes.size() && !sizes[symbol]) sizes[symbol] = length;
      fits = length == (symbol < sizes.size() ? sizes[symbol] : types[i].shape[d]);
    }
    if (!fits) throw ValueError("expected value ", i, " to be ", types[i], ", got ", *values[i]);
  }
  Shape found;
  for (const std::optional<Dim>& size : sizes) {
    const Expr& symbol = symbols[found.size()];
    if (!size || LimitOf(symbol) || IsSignedSymbol(symbol))
      throw ValueError("expected ", symbol, " to be the length of a result, with no range");
    found.push_back(*size);
  }
  return found;
}

/// The first `carried` inputs are checked against the results instead.
void CheckInputs(const Operation& op, const Program& region, size_t carried) {
  const std::span passed = PassedOperands(op);
  const Variables& inputs = region.GetInputs();
  if (inputs.size() != passed.size() || carried > passed.size()) {
    throw ValueError("expected a region with an input for each of ", passed.size(),
                     " operands, got ", inputs.size(), " inputs and ", carried, " carried values");
  }
  for (size_t i = carried; i < inputs.size(); ++i) {
    if (TensorType(*inputs[i]) != *passed[i])
      throw ValueError("the region's input ", *inputs[i], " does not fit ", *passed[i]);
  }
}

void CheckCounter(const Operation& op) {
  if (op.symbols.empty() || !LimitOf(op.symbols[0]))
    throw ValueError("expected it to define a counter with a limit");
}

void CheckPredicate(std::span<const Variable> operands) {
  if (operands.empty() || TensorType(*operands[0]) != TensorType{Bool(), {}})
    throw TypeError("expected a 0-D bool as the first operand");
}

void InferLoop(const Operation& op, Inference& out) {
  const Program& body = op.regions[0];
  const size_t carried = body.outputs().size();
  CheckInputs(op, body, carried);
  op.def->counts ? CheckCounter(op) : CheckPredicate(std::span(body.GetInputs()).first(carried));
  out.results = ResultTypes(op);
  Blaming("the initial values", [&] { SizesIn(op, std::span(op.inputs).first(carried)); });
  Blaming("the body's results", [&] { SizesIn(op, body.outputs()); });
}

std::vector<Overwrite> CarriedValues(const Operation& op) {
  std::vector<Overwrite> carried;
  for (size_t i = 0; i < op.outputs.size(); ++i) carried.push_back({i, i});
  return carried;
}

void InferIf(const Operation& op, Inference& out) {
  CheckPredicate(op.inputs);
  out.results = op[kResults];
  for (const Program& branch : op.regions) {
    CheckInputs(op, branch, 0);
    Blaming("a branch's results", [&] { SizesIn(op, branch.outputs()); });
  }
}

/// For each value of `region` that is one of its inputs, or that input changed in place: which.
std::unordered_map<std::string, size_t> InputsBehind(const Program& region) {
  std::unordered_map<std::string, size_t> inputs;
  for (const Variable& input : region.GetInputs()) inputs.emplace(input.id(), inputs.size());
  for (const Instruction& op : region.instructions()) {
    for (const auto [operand, result] : OverwritesOf(*op)) {
      if (const auto input = inputs.find(op->inputs[operand].id()); input != inputs.end())
        inputs.emplace(op->outputs[result].id(), input->second);
    }
  }
  return inputs;
}

/// The operands that a branch passes on, as they are or changed in place.
std::vector<Overwrite> PassedOn(const Operation& op) {
  std::vector<Overwrite> pairs;
  for (const Program& branch : op.regions) {
    const auto inputs = InputsBehind(branch);
    for (size_t result = 0; result < op.outputs.size(); ++result) {
      const auto input = inputs.find(branch.outputs()[result].id());
      if (input == inputs.end()) continue;
      const size_t operand = input->second + 1;
      const auto is_taken = [&](const Overwrite& pair) {
        return pair.operand == operand || pair.result == result;
      };
      if (op.inputs[operand].shape() == op.outputs[result].shape() &&
          std::ranges::none_of(pairs, is_taken))
        pairs.push_back({operand, result});
    }
  }
  return pairs;
}

void InferMap(const Operation& op, Inference& out) {
  CheckInputs(op, op.regions[0], 0);
  CheckCounter(op);
  if (op.symbols.size() != 1) throw ValueError("expected it to define its counter alone");
  std::vector<Expr> own = op.symbols;
  for (const Instruction& inner : op.regions[0].instructions())
    std::ranges::copy(inner->lasting_symbols(), std::back_inserter(own));
  for (const Variable& output : op.regions[0].outputs()) {
    Shape shape = {Max(CountOf(op), 0)};
    for (const Dim& length : output.shape()) {
      if (std::ranges::any_of(own, [&](const Expr& symbol) { return Mentions(length, symbol); }))
        throw ValueError("expected results of one shape for all indices, got ", *output);
      shape.push_back(length);
    }
    out.Result(output.type(), shape);
  }
}

Expr MapValue(Element& e) { return e.ReadRegion(e.index[0], {e.index.begin() + 1, e.index.end()}); }

Variables DecomposeMap(Builder& b, const Operation& op) {
  return CanBeAnAxis(op) ? Variables() : ExpandMap(b, op, {.is_final = true});
}

OpDef WithRegions(std::string_view name, int regions, decltype(OpDef::infer) infer) {
  return {.name = name,
          .kind = OpKind::kOpaque,
          .operands = kAnyCount,
          .regions = regions,
          .defines_symbols = true,
          .infer = std::move(infer)};
}

}  // namespace

bool IsLoop(const Operation& op) { return op.def->overwrites == CarriedValues; }

bool IsBranch(const Operation& op) { return op.def->regions == 2; }

std::span<const Variable> PassedOperands(const Operation& op) {
  return std::span(op.inputs).subspan(IsBranch(op) ? 1 : 0);
}

Dim CountOf(const Operation& op) { return LimitOf(op.symbols[0]).value_or(0); }

bool CanBeAnAxis(const Operation& op) {
  std::vector<Expr> counters;
  const auto follows_a_counter = [&](const Dim& length) {
    return std::ranges::any_of(counters, [&](const Expr& i) { return Mentions(length, i); });
  };
  int room = kMostOpsOfAnAxis;
  bool fits = true;
  ForEachOp(op, [&](const Operation& inner) {
    fits &= --room >= 0 && inner.def->value && inner.def->overwrites == nullptr &&
            !inner.def->is_random && !inner.def->is_stored;
    for (const Variable& result : inner.outputs)
      fits &= std::ranges::none_of(result.shape(), follows_a_counter);
    std::ranges::copy(inner.symbols, std::back_inserter(counters));
  });
  return fits;
}

Shape SizesIn(const Operation& op, std::span<const Variable> values) {
  return MatchSizes(op, ResultTypes(op), values);
}

void AddControlFlow(OpTable& table) {
  OpDef loop = WithRegions("while", 1, InferLoop);
  loop.overwrites = CarriedValues;
  table.push_back(loop);
  loop.name = "for";
  loop.counts = true;
  table.push_back(loop);

  OpDef branch = WithRegions("if", 2, InferIf);
  branch.attributes = {kResults()};
  branch.overwrites = PassedOn;
  table.push_back(branch);

  OpDef map = WithRegions("map", 1, InferMap);
  map.counts = map.hides_routine = true;
  map.value = MapValue;
  map.decompose = DecomposeMap;
  table.push_back(map);
}

}  // namespace cinn::graph::ops
