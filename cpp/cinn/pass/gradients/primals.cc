#include "cinn/pass/gradients/primals.h"

#include <algorithm>
#include <limits>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/growing.h"
#include "cinn/graph/ops/routines.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph;

/// A costly value is saved if it is at most this many times the state that an iteration writes, or
/// has few elements. So the tape stays in proportion to what is overwritten.
constexpr double kKeptPerWritten = 4;
constexpr double kFewElements = 64;

/// Whether each element of its result is one of its first operand's.
bool IsRead(const Operation& op) {
  return !op.inputs.empty() && (op.def->is_view || op.def->checks_indices);
}

bool IsCostly(const Operation& op) { return op.def->kind >= OpKind::kReduce && !op.def->is_view; }

ops::Placement PlacementOfWrite(const Operation& op) {
  return op.op_type() == "update" ? ops::Placement::Of(op) : ops::PlacementOfSlice(op);
}

}  // namespace

Primals::Primals(Primals& outer, Tape& tape, Tape::Level& level)
    : b_(outer.b_), outer_(&outer), tape_(&tape), level_(&level), depth_(b_.depth()) {
  const Operation& op = level.op;
  const Variables& inputs = level.region.GetInputs();
  const size_t carried = ops::IsLoop(op) ? op.outputs.size() : 0;
  double written = 0;
  for (size_t i = 0; i < carried; ++i) {
    const std::optional<Trail> trail = CarriedTrail(op, i);
    const bool is_in_place = trail && (trail->grows || trail->RepaysUndoing(inputs[i]));
    if (is_in_place) versions_.insert(inputs[i].id());
    written += is_in_place ? trail->written : EstimatedSize(inputs[i]);
  }
  for (size_t i = carried; i < inputs.size(); ++i) {
    const Variable& passed = ops::PassedOperands(op)[i];
    captured_.emplace(inputs[i].id(), passed);
    if (outer.versions_.contains(passed.id())) versions_.insert(inputs[i].id());
    const bool stays = ops::IsLoop(op) || outer.invariant_.contains(passed.id());
    if (stays && !outer.IsStale(passed)) invariant_.insert(inputs[i].id());
  }
  const double inherited =
      outer.level_ == nullptr ? std::numeric_limits<double>::infinity() : outer.most_kept_;
  most_kept_ = ops::IsLoop(op) ? std::max(kKeptPerWritten * written, kFewElements) : inherited;
  Survey();
}

void Primals::Survey() {
  const Program& region = level_->region;
  for (size_t position = 0; position < region.size(); ++position) {
    const Operation& op = *region[position];
    for (const Variable& result : op.outputs) producers_.emplace(result.id(), position);
    const bool changes_first = IsWrite(op) || ops::Grows(op) || op.op_type() == "identity";
    for (const auto [operand, result] :
         changes_first ? std::vector<Overwrite>{{0, 0}} : OverwritesOf(op)) {
      if (versions_.contains(op.inputs[operand].id())) versions_.insert(op.outputs[result].id());
    }
    const auto is_invariant = [&](const Variable& x) { return invariant_.contains(x.id()); };
    if (IsPure(op) && std::ranges::all_of(op.inputs, is_invariant) &&
        !tape_->Defines(OwnSymbolsIn(op)))
      invariant_.merge(IdsOf(op.outputs));
  }
}

bool Primals::IsStale(const Variable& value) const {
  if (!versions_.contains(value.id()) || rewound_.contains(value.id())) return false;
  const auto outside = captured_.find(value.id());
  return outside == captured_.end() || outer_->IsStale(outside->second);
}

bool Primals::Recomputes(const Operation& op) const {
  if (!IsPure(op) || versions_.contains(op.output().id())) return false;
  if (invariant_.contains(op.output().id())) return true;
  if (IsCostly(op)) return EstimatedSize(op.output()) > most_kept_;
  for (const Operation* read = &op; IsRead(*read);) {
    if (IsStale(read->inputs[0])) return false;
    const auto producer = producers_.find(read->inputs[0].id());
    if (producer == producers_.end()) break;
    read = level_->region[producer->second].get();
  }
  return true;
}

Variable Primals::Kept(const Variable& value) {
  const auto producer = producers_.find(value.id());
  const size_t position = producer == producers_.end() ? 0 : producer->second + 1;
  return tape_->Keep(*level_, position, *value,
                     [=](const Replay& replay) { return replay.Of({value})[0]; });
}

void Primals::Obtain(const Variable& wanted) {
  for (Variables pending = {wanted}; !pending.empty();) {
    const Variable value = pending.back();
    const auto producer = producers_.find(value.id());
    if (known_.contains(value.id())) {
      pending.pop_back();
    } else if (captured_.contains(value.id())) {
      known_[value.id()] = outer_->Of(captured_.at(value.id()));
    } else if (producer == producers_.end() || !Recomputes(*level_->region[producer->second])) {
      known_[value.id()] = Kept(value);
    } else {
      const Operation& op = *level_->region[producer->second];
      Variables operands;
      for (const Variable& operand : op.inputs) {
        const auto known = known_.find(operand.id());
        known == known_.end() ? pending.push_back(operand) : operands.push_back(known->second);
      }
      if (operands.size() < op.inputs.size()) continue;
      const Variables results = b_.Append({op.def, operands, op.attributes, {}, op.origin});
      for (size_t i = 0; i < results.size(); ++i) known_[op.outputs[i].id()] = results[i];
    }
  }
}

Variable Primals::Of(const Variable& value) {
  if (level_ == nullptr) return value;
  b_.AtDepth(depth_, [&] { Obtain(value); });
  return known_.at(value.id());
}

void Primals::DefineSymbols() {
  const auto define = [&](const ir::Expr& symbol, const Variable& value) {
    b_.Append({.def = &FindOp("read_size"), .inputs = {value}, .symbols = {symbol}});
  };
  const auto keep = [&](const Operation& op, size_t position) {
    for (const ir::Expr& symbol : op.lasting_symbols()) {
      const auto source = [&b = b_, symbol](const Replay&) { return b.ValueOf(Dim::Of(symbol)); };
      define(symbol, tape_->Keep(*level_, position, {Int(64), {}}, source));
    }
  };
  if (ops::IsLoop(level_->op)) keep(level_->op, 0);
  for (size_t position = 0; position < level_->region.size(); ++position) {
    const Operation& op = *level_->region[position];
    op.op_type() == "read_size" ? define(op.symbols[0], Of(op.inputs[0])) : keep(op, position + 1);
  }
}

void Primals::Rewind(const Trail& trail, const Variable& output, const Variable& last) {
  undone_.insert(trail.steps.begin(), trail.steps.end());
  SetRewound(output, last);
}

void Primals::SetRewound(const Variable& version, const Variable& value) {
  rewound_.insert(version.id());
  known_[version.id()] = value;
}

std::vector<Overwrite> Primals::RewoundAt(size_t position) const {
  std::vector<Overwrite> arrays;
  for (auto [step, end] = undone_.equal_range(position); step != end; ++step)
    arrays.push_back(step->second);
  return arrays;
}

void Primals::Undo(size_t position) {
  if (!undone_.contains(position)) return;
  const Operation& op = *level_->region[position];
  Variable array = Of(op.output());
  if (IsScatter(op)) {
    const int64_t axis = ops::WorkingAxis(op);
    const Shape& seen = ops::ShapeAsSeen(op);
    const Variable old = tape_->Keep(
        *level_, position, *op.inputs[1], [&b = b_, &op, seen, axis](const Replay& replay) {
          const Variables x = replay.Of(op.inputs);
          const Variable taken =
              b.Op("take", {ops::Reshaped(b, x[0], seen), x[2]}, {attr::kAxis(axis)});
          return ops::Conformed(b, taken, x[1].shape());
        });
    array = Scattered(b_, array, {{.seen_as = seen}, old, Of(op.inputs[2]), axis}, "assign");
  } else if (IsWrite(op)) {
    const ops::Placement place = PlacementOfWrite(op);
    const Variable old = tape_->Keep(*level_, position, {array.type(), place.shape},
                                     [&b = b_, &op, place](const Replay& replay) {
                                       return ViewAt(b, replay.Of({op.inputs[0]})[0], place);
                                     });
    array = b_.Op("update", {array, old}, place.attributes());
  }
  SetRewound(op.inputs[0], array);
}

}  // namespace cinn::pass
