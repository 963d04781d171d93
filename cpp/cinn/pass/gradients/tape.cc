#include "cinn/pass/gradients/tape.h"

#include <algorithm>

#include "cinn/common/vectors.h"
#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/growing.h"
#include "cinn/ir/symbol.h"

namespace cinn::pass {
namespace {

using namespace graph;
using Level = Tape::Level;

TensorType CountType() { return {Int(64), {}}; }

/// The row for the run that `level` is at, in the forward program or in the gradient.
Shape RowOf(const Level& level) {
  return Joined(level.numbered == nullptr ? Shape() : Shape{level.numbered->iteration},
                level.counters);
}

bool IsWithin(const Level* inner, const Level* outer) {
  while (inner != nullptr && inner != outer) inner = inner->parent;
  return inner != nullptr;
}

}  // namespace

Tape::Tape(Builder& b, Instruction outermost) : b_(b), outermost_(std::move(outermost)) {
  ForEachOp(*outermost_,
            [&](const Operation& op) { symbols_.insert(op.symbols.begin(), op.symbols.end()); });
}

bool Tape::Defines(const std::vector<ir::Expr>& symbols) const {
  return std::ranges::any_of(symbols,
                             [&](const ir::Expr& symbol) { return symbols_.contains(symbol); });
}

bool Tape::IsFixed(const Shape& shape) const {
  return std::ranges::none_of(shape, [&](const Dim& length) { return Defines(SymbolsOf(length)); });
}

Level& Tape::Open(Level* parent, size_t position, const Operation& op, size_t region) {
  Level& level = levels_.emplace_back(Level{parent, position, op, op.regions[region]});
  if (parent != nullptr) parent->children.emplace(position, &level);
  if (ops::IsLoop(op) && !(op.def->counts && IsFixed({ops::CountOf(op)}))) {
    level.numbered = &level;
    level.iterations = &NewSlot(level, CountType(), nullptr);
    return level;
  }
  if (parent != nullptr) {
    level.numbered = parent->numbered;
    level.counters = parent->counters;
    level.counts = parent->counts;
  }
  if (ops::IsLoop(op)) {
    level.counters.push_back(Dim::Of(op.symbols[0]));
    level.counts.push_back(ir::Max(ops::CountOf(op), 0));
  }
  return level;
}

bool Tape::HasFixedCount(const Level& level) { return level.iterations == nullptr; }

void Tape::SetIteration(Level& level, const Dim& iteration) { level.iteration = iteration; }

Variable Tape::IterationsSoFar(Level& level, bool after) {
  const Slot* count = level.iterations;
  if (level.parent == nullptr) return after ? count->final : ops::Zeros(b_, CountType());
  return KeepInRows(*level.parent, level.position + (after ? 1 : 0), CountType(),
                    [=](const Replay&, Values& values) { return values.at(count); });
}

Tape::Slot& Tape::NewSlot(Level& owner, TensorType type, const Level* grows_in) {
  if (grows_in != nullptr)
    type.shape.insert(type.shape.begin(), Dim::Of(ir::RunTimeSize(b_.NewSymbolName("n"))));
  Slot& slot = slots_.emplace_back(Slot{b_.Promise(outermost_, type), grows_in});
  for (Level* level = &owner; level != nullptr; level = level->parent)
    level->slots.push_back(&slot);
  return slot;
}

Variable Tape::Keep(Level& level, size_t position, const TensorType& type, const Source& source) {
  if (!IsFixed(type.shape)) return KeepFlat(level, position, type, source);
  return KeepInRows(level, position, type,
                    [=](const Replay& replay, Values&) { return source(replay); });
}

Variable Tape::KeepInRows(Level& level, size_t position, const TensorType& type,
                          const Saved& saved) {
  const Slot* rows = &NewSlot(level, {type.type, Joined(level.counts, type.shape)}, level.numbered);
  level.writes.emplace(position, [=, this, &level](const Replay& replay, Values& values) {
    const Variable value = saved(replay, values);
    const Shape row = RowOf(level);
    values[rows] = row.empty() ? value : b_.Update(values[rows], row, value);
  });
  const Shape row = RowOf(level);
  return row.empty() ? rows->final : b_.Pick(rows->final, row);
}

/// Values whose lengths vary lie end to end, and the rows hold where each starts.
Variable Tape::KeepFlat(Level& level, size_t position, const TensorType& type,
                        const Source& source) {
  Slot* const elements = &NewSlot(level, {type.type, {}}, &level);
  elements->is_flat = true;
  const Slot* used = &NewSlot(level, CountType(), nullptr);
  const Dim size = ElementCount(type.shape);
  const Variable start =
      KeepInRows(level, position, CountType(), [=, this](const Replay& replay, Values& values) {
        const Variable first = values[used];
        values[used] = b_.Add(first, b_.ValueOf(size));
        const Variable roomy = ops::WithRoom(b_, values[elements], values[used]);
        const Variable flat = ops::Reshaped(b_, source(replay), {size});
        values[elements] = b_.Update(roomy, {b_.SizeOf(first)}, flat);
        return first;
      });
  const ops::Placement place{{size}, {b_.SizeOf(start)}, {0}, {1}};
  return ops::Reshaped(b_, ViewAt(b_, elements->final, place), type.shape);
}

Variables Tape::Run(Level& level, const Variables& inputs, Values& values) {
  Replay replay(b_, level.region, inputs);
  if (!HasFixedCount(level)) {
    Variable& count = values[level.iterations];
    level.iteration = b_.SizeOf(count);
    count = b_.Add(count, b_.ValueOf(1));
    for (const Slot* slot : level.slots) {
      if (slot->grows_in == &level && !slot->is_flat)
        values[slot] = ops::WithRoom(b_, values[slot], count);
    }
  }
  for (size_t position = 0;; ++position) {
    for (auto [write, end] = level.writes.equal_range(position); write != end; ++write)
      write->second(replay, values);
    if (position == level.region.size()) return replay.Of(level.region.outputs());
    const Instruction& op = level.region[position];
    std::vector<Level*> inner;
    for (auto [child, end] = level.children.equal_range(position); child != end; ++child)
      inner.push_back(child->second);
    if (SlotsOf(inner).empty()) {
      replay.Append({op});
      continue;
    }
    const Variables results = b_.Append(Extended(*op, replay.Of(op->inputs), inner, values));
    replay.Bind(op->outputs, results);
    auto next = results.begin() + std::ssize(op->outputs);
    for (const Slot* slot : SlotsOf(inner)) values[slot] = *next++;
  }
}

std::vector<const Tape::Slot*> Tape::SlotsOf(const std::vector<Level*>& levels) {
  std::vector<const Slot*> slots;
  for (const Level* level : levels) slots = Joined(std::move(slots), level->slots);
  return slots;
}

/// The slots are further carried values of a loop, or further operands and results of a branch.
Operation Tape::Extended(const Operation& op, const Variables& operands,
                         const std::vector<Level*>& levels, const Values& values) {
  const bool is_loop = ops::IsLoop(op);
  const std::vector<const Slot*> slots = SlotsOf(levels);
  Operation extended{op.def, operands, op.attributes, {}, op.origin, op.symbols};
  Variables given;
  std::vector<TensorType> results;
  for (const Slot* slot : slots) {
    given.push_back(values.at(slot));
    results.push_back(*given.back());
    if (std::ranges::none_of(levels,
                             [&](const Level* own) { return IsWithin(slot->grows_in, own); }))
      continue;
    const bool is_outermost = levels[0]->parent == nullptr;
    extended.symbols.push_back(is_outermost ? slot->final.shape()[0].expr()
                                            : ir::RunTimeSize(b_.NewSymbolName("n")));
    results.back().shape[0] = Dim::Of(extended.symbols.back());
  }
  const int64_t first = std::ssize(is_loop ? std::span(op.outputs) : ops::PassedOperands(op));
  extended.inputs.insert(extended.inputs.begin() + first + (is_loop ? 0 : 1), given.begin(),
                         given.end());
  if (!is_loop) extended.Set(attr::kResults(Joined(op[attr::kResults], results)));
  const std::vector<TensorType> carried = is_loop ? results : TypesOf(given);
  for (Level* level : levels) {
    std::vector<TensorType> types = TypesOf(level->region.GetInputs());
    types.insert(types.begin() + first, carried.begin(), carried.end());
    extended.regions.push_back(b_.BuildRegion(types, [&](Variables inputs) {
      Values inner;
      for (size_t i = 0; i < slots.size(); ++i) inner[slots[i]] = inputs[first + i];
      inputs.erase(inputs.begin() + first, inputs.begin() + first + std::ssize(slots));
      Variables outputs = Run(*level, inputs, inner);
      for (const Slot* slot : slots) outputs.push_back(inner[slot]);
      return outputs;
    }));
  }
  return extended;
}

void Tape::Record() {
  std::vector<Level*> outermost;
  for (Level& level : levels_) {
    if (level.parent == nullptr) outermost.push_back(&level);
  }
  if (slots_.empty()) return;
  b_.Replace(outermost_, [&] {
    Values values;
    std::vector<std::string> ids = IdList(outermost_->outputs);
    for (const Slot* slot : SlotsOf(outermost)) {
      TensorType type = *slot->final;
      if (slot->grows_in != nullptr) type.shape[0] = 0;
      values[slot] = ops::Zeros(b_, type);
      ids.push_back(slot->final.id());
    }
    b_.Append(Extended(*outermost_, outermost_->inputs, outermost, values), ids);
  });
}

}  // namespace cinn::pass
