#include "cinn/graph/batching/choice.h"

#include <algorithm>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph::ops {
namespace {

/// The outputs of `side` for the `count` examples that `order` lists from `first` on.
Variables ForSome(const Examples& examples, const Program& side, std::span<const Variable> operands,
                  const Variable& order, const Dim& first, const Dim& count) {
  Builder& b = examples.b;
  const Expr listed = RunTimeSize(b.NewSymbolName(examples.counter.name() + "_"), count);
  const Program region = b.BuildRegion({}, [&](const Variables&) {
    b.Append({.def = &FindOp("read_size"),
              .inputs = {b.Pick(order, {first + Dim::Of(listed)})},
              .symbols = {examples.counter}});
    return examples.OneExample(side, operands);
  });
  return ExpandMap(b, {&FindOp("map"), region.GetInputs(), {}, {}, b.origin, {listed}, {region}},
                   examples.options);
}

/// Puts the examples of the first side before the others, so that each side sees only its own.
Variables Partitioned(const Examples& examples, const Variable& predicate,
                      std::span<const Program> sides, std::span<const Variable> operands) {
  Builder& b = examples.b;
  const Dim& count = examples.count;
  const Variable ones = b.Cast(predicate, Int(64));
  const Expr symbol = RunTimeSize(b.NewSymbolName(examples.counter.name() + "_"), count + 1);
  b.Append(
      {.def = &FindOp("read_size"), .inputs = {b.Op("reduce_sum", {ones})}, .symbols = {symbol}});
  const Dim takers = Dim::Of(symbol);
  const Variable every = Positions(b, {count}, 0);
  const Variable before = b.Op("scan", {ones}, {kExclusive(true)});
  const Variable places =
      b.Select(predicate, before, b.Add(b.Subtract(every, before), b.ValueOf(takers)));
  const Variable order = b.Op("scatter", {Fill(b, {count}, 0, Int(64)), every, places});
  Variables results = ForSome(examples, sides[0], operands, order, 0, takers);
  const Variables others = ForSome(examples, sides[1], operands, order, takers, count - takers);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = b.Op("take", {b.Concat({results[i], others[i]}), places});
  return results;
}

/// With a matrix of 64 x 64, moving the examples costs about as much as the products that it saves.
bool IsLargeProduct(const Operation& op) {
  constexpr double kLargeOperand = 64 * 64;
  return IsProduct(op) && std::ranges::any_of(op.inputs, [](const Variable& x) {
           return Estimate(ElementCount(x.shape())) > kLargeOperand;
         });
}

/// For each example, `x` if `predicate` holds and else `y`. Both stand for values of `rank`.
Variable Selected(Builder& b, const Variable& predicate, const Variable& x, const Variable& y,
                  int64_t rank) {
  return b.Select(Reshaped(b, predicate, Prepended(predicate.shape()[0], Shape(rank, 1))), x, y);
}

/// Whether a gradient that `side` gives its input `number` may be a NaN that goes further.
bool PassesGradient(const Builder& b, const Program& side, size_t number, const Variable& operand) {
  const std::string& id = side.GetInputs()[number].id();
  const Instruction producer = b.ProducerOf(operand);
  return (operand.type().is_float() || operand.type().is_complex()) &&
         (producer == nullptr || !producer->inputs.empty()) &&
         std::ranges::any_of(side.instructions(),
                             [&](const Instruction& op) { return IdsOf(op->inputs).contains(id); });
}

bool MayRunForAll(const Examples& examples, const Program& side,
                  std::span<const Variable> operands) {
  // Guarding a shared operand gives each example a copy of it.
  constexpr int kMostCopiedElements = 8;
  for (size_t i = 0; i < operands.size() && !examples.options.is_final; ++i) {
    const bool is_shared = operands[i].rank() == side.GetInputs()[i].rank();
    if (is_shared && AtWorst(ElementCount(operands[i].shape())) > kMostCopiedElements &&
        PassesGradient(examples.b, side, i, operands[i]))
      return false;
  }
  return IsHarmless(side) && !AnyOp(side, IsLargeProduct);
}

/// The outputs of `side`, which mean something only where `is_taken` holds. The other examples get
/// constants as operands, so their gradients end there.
Variables ForAll(const Examples& examples, const Program& side, const Variable& is_taken,
                 std::span<const Variable> operands) {
  Builder& b = examples.b;
  Variables guarded(operands.begin(), operands.end());
  for (size_t i = 0; i < guarded.size() && !examples.options.is_final; ++i) {
    if (!PassesGradient(b, side, i, guarded[i])) continue;
    const Variable one = Fill(b, {}, 1, guarded[i].type());
    guarded[i] = Selected(b, is_taken, guarded[i], one, side.GetInputs()[i].rank());
  }
  return examples.Run(side, guarded);
}

}  // namespace

Variables Chosen(const Examples& examples, const Variable& predicate,
                 std::span<const Program> sides, std::span<const Variable> operands) {
  if (!MayRunForAll(examples, sides[0], operands) || !MayRunForAll(examples, sides[1], operands))
    return Partitioned(examples, predicate, sides, operands);
  Builder& b = examples.b;
  Variables results = ForAll(examples, sides[0], predicate, operands);
  const Variables others = ForAll(examples, sides[1], b.Op("logical_not", {predicate}), operands);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = Selected(b, predicate, results[i], others[i], sides[0].outputs()[i].rank());
  return results;
}

}  // namespace cinn::graph::ops
